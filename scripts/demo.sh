#!/bin/sh
# Builds Rowtide, installs PostgreSQL if there is none, and runs the demo. Arguments go to `rowtide demo`.
set -eu
cd "$(dirname "$0")/.."

has() { command -v "$1" >/dev/null 2>&1; }

# Under root the server runs as another user, who may be unable to reach this folder.
if [ "$(id -u)" -eq 0 ]; then
	as_root=
	conda_prefix=/opt/rowtide/postgresql
else
	as_root=sudo
	conda_prefix=$PWD/bin/postgresql
fi
PATH=$PATH:$conda_prefix/bin

install_postgres() {
	if has micromamba; then
		echo "Installing PostgreSQL from conda-forge into $conda_prefix"
		micromamba create --yes --quiet --prefix "$conda_prefix" --channel conda-forge postgresql
	elif has brew; then
		echo "Installing PostgreSQL with Homebrew"
		brew install postgresql@18
	elif has apt-get; then
		echo "Installing PostgreSQL with apt-get"
		$as_root apt-get update -qq
		$as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes postgresql
	else
		echo "Found none of micromamba, brew and apt-get. Install PostgreSQL 10 or later, and put initdb on PATH." >&2
		exit 1
	fi
}

CGO_ENABLED=0 go build -o rowtide ./cmd/rowtide
./rowtide demo --find-postgres >/dev/null 2>&1 || install_postgres
exec ./rowtide demo "$@"
