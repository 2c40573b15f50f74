#!/usr/bin/env bash
# Writes CEdward.xcframework for iOS, its simulator and macOS, all on Apple silicon.
# It runs native and Core ML bundles. Given onnxruntime.xcframework, it runs ONNX bundles too.
set -euo pipefail

onnxruntime=${1:+$(cd "$1" && pwd)}
package=$(cd "$(dirname "$0")" && pwd)
work=$package/.build/xcframework
slices=()

# Its name, CMake's system, the SDK, the least version, and a pattern for ONNX Runtime's slice.
build_slice() {
    local name=$1 system=$2 sdk=$3 least=$4 theirs=$5
    local folder=$work/$name${onnxruntime:+-onnx} backend=(-DEDWARD_BACKENDS=native) libraries=()
    local frameworks=(Foundation CoreML Network Security SystemConfiguration) # As in Package.swift.
    if [ "$system" = iOS ]; then frameworks+=(UIKit); else frameworks+=(IOKit); fi
    mkdir -p "$folder"
    if [ -n "$onnxruntime" ]; then
        local framework
        framework=$(find "$onnxruntime" -maxdepth 1 -name "$theirs")/onnxruntime.framework
        xcrun libtool -static -arch_only arm64 -o "$folder/libonnxruntime.a" \
            "$framework/onnxruntime"
        backend=(
            -DEDWARD_BACKENDS=onnx
            -DONNXRUNTIME_INCLUDE="$framework/Headers"
            -DONNXRUNTIME_LIBRARY="$folder/libonnxruntime.a"
        )
    fi
    # Homebrew's libraries are not the app's to ship, so every dependency is built from source.
    # The runner is not shipped either: linking it shows that no symbol is missing.
    cmake -S "$package/../cpp" -B "$folder" "${backend[@]}" \
        -DCMAKE_EXE_LINKER_FLAGS="$(printf ' -framework %s' "${frameworks[@]}")" \
        -DCMAKE_OSX_ARCHITECTURES=arm64 -DCMAKE_MACOSX_BUNDLE=OFF \
        -DCMAKE_SYSTEM_NAME="$system" -DCMAKE_SYSTEM_PROCESSOR=arm64 \
        -DCMAKE_OSX_SYSROOT="$sdk" -DCMAKE_OSX_DEPLOYMENT_TARGET="$least" \
        -DCMAKE_IGNORE_PREFIX_PATH='/opt/homebrew;/usr/local'
    cmake --build "$folder" --parallel "$(sysctl -n hw.ncpu)"
    while IFS= read -r library; do libraries+=("$library"); done < <(find "$folder" -name '*.a')
    mkdir -p "$work/merged/$name"
    xcrun libtool -static -o "$work/merged/$name/libCEdward.a" "${libraries[@]}"
    slices+=(-library "$work/merged/$name/libCEdward.a" -headers "$work/include")
}

# In a folder of its own, so that its module map does not clash with another package's.
mkdir -p "$work/include/CEdward"
cp "$package/../cpp/include/edward.h" "$work/include/CEdward"
echo 'module CEdward { header "edward.h" export * }' >"$work/include/CEdward/module.modulemap"

build_slice ios iOS iphoneos 16.0 ios-arm64
build_slice simulator iOS iphonesimulator 16.0 'ios-*-simulator'
build_slice macos Darwin macosx 14.0 'macos-*'

rm -rf "$package/CEdward.xcframework"
xcodebuild -create-xcframework "${slices[@]}" -output "$package/CEdward.xcframework"
