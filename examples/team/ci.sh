#!/bin/sh
# The gate. The policy is named, since one that is only found may not load plug-ins.
exec pt2check verify dist --policy pt2check.toml --report junit=reports/pt2check.xml "$@"
