"""A reverse proxy that serves a server under a prefix, and can misbehave as real ones do."""

import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx

PREFIX = "/tools/pt2check"
NOT_FORWARDED = {"host", "connection", "content-length", "transfer-encoding", "date"}


class Handler(BaseHTTPRequestHandler):
    def forward(self):
        proxy = self.server
        path = self.path.removeprefix(PREFIX)
        proxy.seen.append((self.command, path.partition("?")[0]))
        if path == self.path:
            return self.answer(404, [], b"outside the prefix")
        if proxy.stalls and self.command == "POST":
            self.rfile.read(1 << 20)
            return proxy.closing.wait()
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        if own_answer := proxy.answers.get(path.partition("?")[0]):
            return self.answer(own_answer[0], [("Content-Type", "text/html")], own_answer[1])
        headers = [header for header in self.headers.items() if header[0].lower() not in NOT_FORWARDED]
        response = httpx.request(self.command, proxy.upstream + path, headers=headers, content=body, timeout=120)
        return self.answer(response.status_code, response.headers.multi_items(), response.content)

    do_GET = do_POST = forward

    def answer(self, status, headers, body):
        self.send_response(status)
        for name, value in headers:
            if name.lower() not in NOT_FORWARDED:
                self.send_header(name, value)
        self.send_header("Content-Length", str(len(body)))
        with suppress(ConnectionError):
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def running_proxy(upstream):
    """It does not tell the server of the prefix. `answers` maps a path to a status and body of the proxy's own."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as proxy:
        proxy.upstream, proxy.url = upstream, f"http://127.0.0.1:{proxy.server_port}{PREFIX}"
        proxy.seen, proxy.answers, proxy.stalls, proxy.closing = [], {}, False, threading.Event()
        threading.Thread(target=proxy.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield proxy
        finally:
            proxy.closing.set()
            proxy.shutdown()
