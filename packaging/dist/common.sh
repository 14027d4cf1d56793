#!/bin/bash
# What make-archive and make-image share. Both take Debian's files from $ROOT, or from this machine
# if that is empty.

umask 022
export LC_ALL=C
SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(git log -1 --format=%ct 2>/dev/null || echo 0)}

fail() {
	echo "${0##*/}: $1" >&2
	exit 1
}

# pack FOLDER NAME... writes a tar that depends only on the names, contents and modes.
pack() {
	tar -c -C "$1" --format=gnu --sort=name --owner=0 --group=0 --numeric-owner \
		--mtime="@$SOURCE_DATE_EPOCH" "${@:2}"
}

# The packages that hold these files, each of which may be listed with or without /usr.
packages_of() {
	local path listing

	listing=$(dpkg-query --admindir="$ROOT/var/lib/dpkg" -S "$@" "${@/#//usr}" 2>/dev/null || true)
	for path; do
		grep -E "^[^ ]+: (/usr)?${path//+/\\+}\$" <<<"$listing" | cut -d' ' -f1 | sed 's/:$//' ||
			fail "no Debian package holds $path, so its licence is unknown; build on Debian 12"
	done
}

source_address() {
	case $(sed -n 's/^ID=//p' "$ROOT/usr/lib/os-release") in
	debian) echo "https://snapshot.debian.org/package/$1/${2/:/%3A}/" ;;
	ubuntu) echo "https://launchpad.net/ubuntu/+source/$1/$2" ;;
	*) echo "(apt-get source $1=$2)" ;;
	esac
}

# credit FOLDER PATH... puts in FOLDER the licence of each file, and adds its source to SOURCES.
credit() {
	local folder=$1 packages package source version

	packages=$(packages_of "${@:2}" | sort -u)
	for package in $packages; do
		read -r source version < <(dpkg-query --admindir="$ROOT/var/lib/dpkg" -W \
			-f '${source:Package} ${source:Version}\n' "$package")
		install -m 644 "$ROOT/usr/share/doc/${package%:*}/copyright" "$folder/$source.copyright" ||
			fail "$package is installed without its licence; let dpkg keep /usr/share/doc/*/copyright"
		echo "$source=$version $(source_address "$source" "$version")" >>"$folder/SOURCES"
	done
	sort -u -o "$folder/SOURCES" "$folder/SOURCES"
}
