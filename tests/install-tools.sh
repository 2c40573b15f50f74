#!/usr/bin/env bash
# Installs the programs and libraries that `make test` needs. Without apt, it lists what is missing.
set -euo pipefail
cd "$(dirname "$0")/.."

program() { command -v "$1"; }
header() { echo "#include <$1>" | c++ -fsyntax-only -x c++ -std=c++17 -; }
module() { "${PYTHON:-python3}" -c "import $1"; }
font() { fc-list | grep "$1"; }

missing=() reasons=()
while read -r package kind name purpose; do
    "$kind" "$name" >/dev/null 2>&1 </dev/null && continue
    missing+=("$package") reasons+=("  $package: the $kind $name, for $purpose")
done <<END
python3-venv           module   ensurepip                  the Python environment
git                    program  git                        installing from a git URL
curl                   program  curl                       fetching headers
cmake                  program  cmake                      the C library
g++                    program  c++                        the C library
libcjson-dev           header   cjson/cJSON.h              the C library
libpcre2-dev           header   pcre2posix.h               the C library
libsentencepiece-dev   header   sentencepiece_processor.h  the C library
libutf8proc-dev        header   utf8proc.h                 the C library
g++-aarch64-linux-gnu  program  aarch64-linux-gnu-g++      building for ARM
qemu-user              program  qemu-aarch64               running ARM code
adb                    program  adb                        the test device
mksh                   program  mksh                       the test device
toybox                 program  toybox                     the test device
chromium               program  chromium                   rendering the report
fonts-dejavu-core      font     DejaVu                     rendering the report
emscripten             program  emcmake                    the npm package
nodejs                 program  node                       the npm package
npm                    program  npm                        the npm package
default-jdk-headless   program  javac                      the Kotlin library
END

if [ ${#missing[@]} != 0 ]; then
    if ! program apt-get >/dev/null; then
        echo "error: the tests need these, named as in Debian. Install them, and run this again." >&2
        printf '%s\n' "${reasons[@]}" >&2
        exit 2
    fi
    echo "Installing ${missing[*]}"
    apt=(env DEBIAN_FRONTEND=noninteractive apt-get -q)
    [ "$(id -u)" = 0 ] || apt=(sudo "${apt[@]}")
    "${apt[@]}" update
    "${apt[@]}" install --yes --no-install-recommends "${missing[@]}"
fi

if ! node -e 'const [major, minor] = process.versions.node.split("."); process.exit(+(100 * major + +minor < 2019))'; then
    echo "error: the tests need Node 20.19 or later, and this is $(node --version). Install one, and run this again." >&2
    exit 2
fi

# Debian's Kotlin is too old.
kotlin=2.3.20 home=build/kotlin/libexec/kotlin
if [ -x $home/bin/kotlinc ] || program kotlinc >/dev/null; then
    :
elif program micromamba >/dev/null; then
    micromamba create -qy -p "$PWD/build/kotlin" -c conda-forge --no-deps kotlin=$kotlin
else
    curl --fail --location --create-dirs --output build/kotlin/compiler.zip \
        https://github.com/JetBrains/kotlin/releases/download/v$kotlin/kotlin-compiler-$kotlin.zip
    "${PYTHON:-python3}" -m zipfile --extract build/kotlin/compiler.zip "$(dirname $home)"
    mv ${home}c $home
    chmod +x $home/bin/*
fi
