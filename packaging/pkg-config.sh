#!/bin/sh
# Prints gpuguard.pc. Usage: pkg-config.sh VERSION LIBDIR INCLUDEDIR
set -eu

escaped() { realpath -ms "$1" | sed 's/[ "#'\''\\]/\\&/g'; }

cat <<TEXT
libdir=$(escaped "$2")
includedir=$(escaped "$3")

Name: gpuguard
Description: Times, splits and throttles OpenCL and CUDA launches
Version: $1
Cflags: -I\${includedir}
Libs: -L\${libdir} -lgpuguard
TEXT
