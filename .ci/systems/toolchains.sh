# Installs and runs the toolchains for other systems. The scripts beside this folder source it.
# The toolchains come from conda-forge, through micromamba, and are kept in PHASETOP_TOOLCHAINS (by
# default in the user's cache folder). Debian's packages take root to install.

# The first version that builds the viewer, and that has its source and two targets on conda-forge.
current=1.96
toolchains=${PHASETOP_TOOLCHAINS:-${XDG_CACHE_HOME:-$HOME/.cache}/phasetop-toolchains}
builds=$(realpath -m "${CARGO_TARGET_DIR:-target}")/cross

# install_toolchain NAME PACKAGE...
install_toolchain() {
    local folder=$toolchains/$1
    shift
    [[ -f $folder/installed && $(<"$folder/installed") == "$*" ]] && return
    if ! command -v micromamba >/dev/null; then
        echo "$0: micromamba is needed, to install: $*" >&2
        exit 2
    fi
    rm -rf "$folder"
    micromamba create --yes --prefix "$folder" --override-channels -c conda-forge "$@"
    echo "$*" >"$folder/installed"
}

# install_from_debian PACKAGE...
install_from_debian() {
    dpkg --status "$@" >/dev/null 2>&1 && return
    apt-get update
    apt-get install --yes --no-install-recommends "$@"
}

# cargo_of NAME ARGUMENT...: that toolchain's cargo, in debug mode without debug info.
cargo_of() {
    local name=$1 bin=$toolchains/$1/bin
    shift
    echo "$name: cargo $*"
    RUSTC=$bin/rustc RUSTDOC=$bin/rustdoc CARGO_TARGET_DIR=$builds/$name \
        CARGO_PROFILE_DEV_DEBUG=0 CARGO_INCREMENTAL=0 "$bin/cargo" --quiet --locked "$@"
}

# For the targets whose standard library conda-forge lacks, it is built from its source.
rust_source=$toolchains/source/lib/rustlib/src/rust
install_rust_source() { install_toolchain source "rust=$current" "rust-src=$current"; }
cargo_with_own_std() { RUSTC_BOOTSTRAP=1 cargo_of source -Zbuild-std "$@"; }
