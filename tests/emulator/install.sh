#!/bin/sh
# Installs the MicroPython runtimes that the tests use, on Debian with micromamba on the PATH:
# emulated boards in OUT_DIR/boards, unix MicroPython in OUT_DIR/unix, and the micro:bit's.
# Also the compilers and the AVR simulator that the C export is tested with, and each release of
# mpy-cross in OUT_DIR/compilers.
set -eu
out=${1:?usage: install.sh OUT_DIR}
as_root=$([ "$(id -u)" = 0 ] || echo sudo)

$as_root apt-get -qq update
$as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends \
    qemu-system-arm qemu-user firmware-microbit-micropython \
    gcc-riscv64-unknown-elf picolibc-riscv64-unknown-elf \
    gcc-xtensa-lx106 picolibc-xtensa-lx106-elf \
    gcc-arm-none-eabi libnewlib-arm-none-eabi gcc libc6-dev dpkg-dev make python3 \
    g++ gcc-avr avr-libc simavr >/dev/null
"$(dirname "$0")/build.sh" "$out/boards"
[ -x "$out/unix/bin/micropython" ] ||
    micromamba create --quiet --yes --prefix "$(realpath "$out")/unix" -c conda-forge micropython=1.29

# A board on one of these releases compiles viper itself, with the same compiler.
for release in 1.20.0 1.21.0 1.22.0.post1 1.22.1 1.22.2 1.23.0.post2 1.24.0.post2 1.24.1.post3 \
    1.25.0.post2 1.26.0.post2 1.26.1.post2 1.27.0.post2 1.28.0.post2 1.29.0.post2; do
    [ -d "$out/compilers/$release" ] ||
        python3 -m pip install --quiet --disable-pip-version-check --no-warn-conflicts \
            --only-binary :all: --target "$out/compilers/$release" "mpy-cross==$release"
done
