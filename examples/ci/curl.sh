#!/bin/sh
# Usage: PT2CHECK_SERVER=https://pt2check.example.com PT2CHECK_TOKEN=... sh curl.sh model.pt2 [dialect=CORE_ATEN]
# Prints the report, and exits 0 only if the file passes. Needs curl 7.76 or later.
set -eu

# curl takes a redirect for a success, so a proxy's login page would open the gate. With no redirect allowed, it fails.
# The inner quotes keep curl from reading a comma or a semicolon in the file's name as its own syntax.
exec curl --silent --show-error --fail-with-body --location --max-redirs 0 --retry 5 \
    ${PT2CHECK_TOKEN:+--oauth2-bearer "$PT2CHECK_TOKEN"} \
    --form "file=@\"$1\"" "$PT2CHECK_SERVER/v1/verify?format=text${2:+&$2}"
