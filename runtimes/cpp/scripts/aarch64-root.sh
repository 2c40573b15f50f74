#!/usr/bin/env bash
# Usage: aarch64-root.sh PYTHON FOLDER
# Lays out all that the aarch64 runner is built against and needs under `qemu-aarch64 -L FOLDER`.
# It takes Debian's packages and the ARM wheels of PYTHON's engines, and installs nothing.
set -euo pipefail
python=$1 root=$2 libc=/usr/aarch64-linux-gnu/lib
if [ ! -d $libc ]; then
    echo "error: there is no cross compiler. Install Debian's g++-aarch64-linux-gnu." >&2
    exit 1
fi
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$root"/{include,lib,proc} "$work"/lists/partial

engines=$("$python" -c 'from importlib.metadata import version
for name in ("onnxruntime", "executorch"): print(name + "==" + version(name).partition("+")[0])')
"$python" -m pip download --quiet --no-deps --only-binary :all: --platform manylinux_2_28_aarch64 \
    --dest "$work" $engines
for wheel in "$work"/*.whl; do "$python" -m zipfile --extract "$wheel" "$work"; done
cp "$work"/onnxruntime/capi/libonnxruntime.so.1.* "$root/lib/libonnxruntime.so.1"
cp -r "$work"/executorch/{include,version.py} "$root"
cp "$work"/executorch/lib/libexecutorch{,_threadpool,_backend_xnnpack,_kernels_*}.so "$root/lib"

# With lists of its own, so that this machine's apt never learns of another architecture.
cd "$work"
apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User="$(id -un)"
    -o Dir::State::Lists="$work/lists" -o Dir::State::Status=/dev/null -o Dir::Cache="$work")
"${apt[@]}" update || true # A source that has no ARM packages does no harm.
# Ubuntu keeps its ARM packages in another archive. CMake then builds these from their sources.
if "${apt[@]}" download libsentencepiece{0,-dev} libpcre2-{32-0,dev} libutf8proc{2,-dev} libcjson{1,-dev}; then
    for package in *.deb; do dpkg-deb --extract "$package" debian; done
    cp -r debian/usr/include "$root"
    cp -P debian/usr/lib/aarch64-linux-gnu/lib{sentencepiece,pcre2-32,utf8proc,cjson}.so* "$root/lib"
fi
cp -P $libc/{ld-linux-aarch64,lib{c,m,dl,rt,pthread,gcc_s,stdc++,atomic}}.so.* "$root/lib"

# The engines choose their kernels by this, and qemu would show them this machine's. A Cortex-A76:
for core in $(seq 0 $(($(getconf _NPROCESSORS_CONF) - 1))); do
    printf 'processor\t: %s\nCPU implementer\t: 0x41\nCPU architecture: 8\n' "$core"
    printf 'CPU variant\t: 0x4\nCPU part\t: 0xd0b\nCPU revision\t: 1\n\n'
done >"$root/proc/cpuinfo"
