"""Kentron beside its peers. `make bench` runs every module, and `make bench ONLY=lloyd` one."""
