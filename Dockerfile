FROM python:3.11-slim-bookworm AS build

# Empty means pip's own index, whose torch for Linux brings gigabytes of CUDA libraries that pt2check never uses.
# For a small image, pass the index that PyTorch's install page gives for the CPU.
ARG TORCH_INDEX_URL=""

ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
WORKDIR /src
COPY constraints.txt ./
RUN python -m venv /opt/pt2check \
    && /opt/pt2check/bin/pip install ${TORCH_INDEX_URL:+"--index-url=$TORCH_INDEX_URL"} --no-deps "$(grep -m1 -o '^torch==[0-9.]*' constraints.txt)"
COPY pyproject.toml README.md ./
COPY app app
COPY schemas schemas
COPY verifier verifier
RUN /opt/pt2check/bin/pip install --constraint constraints.txt ".[torch]"

FROM python:3.11-slim-bookworm

RUN useradd --uid 10001 --create-home pt2check && install --directory --owner pt2check --mode 700 /data
COPY --from=build /opt/pt2check /opt/pt2check
ENV PATH=/opt/pt2check/bin:$PATH PT2CHECK_DATA_DIR=/data
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=5s --start-period=30s \
    CMD ["python", "-c", "import http.client as h, sys; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/readyz'); sys.exit(c.getresponse().status != 200)"]
ENTRYPOINT ["pt2check"]
CMD ["serve", "--host", "0.0.0.0"]
