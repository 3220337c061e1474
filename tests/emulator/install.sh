#!/bin/sh
# Installs the MicroPython runtimes that the tests use, on Debian with micromamba on the PATH:
# the Cortex-M0 in OUT_DIR/m0, unix MicroPython in OUT_DIR/unix, and the micro:bit's firmware.
set -eu
out=${1:?usage: install.sh OUT_DIR}
as_root=$([ "$(id -u)" = 0 ] || echo sudo)

$as_root apt-get -qq update
$as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends \
    qemu-system-arm firmware-microbit-micropython \
    gcc-arm-none-eabi libnewlib-arm-none-eabi gcc libc6-dev dpkg-dev make python3 >/dev/null
"$(dirname "$0")/build.sh" "$out/m0"
[ -x "$out/unix/bin/micropython" ] ||
    micromamba create --quiet --yes --prefix "$(realpath "$out")/unix" -c conda-forge micropython=1.29
