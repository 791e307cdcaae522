#!/bin/sh
# Rebuilds the fixtures. Needs CUDA 13's nvcc on PATH, and takes each older ptxas as an argument.
set -eu
cd "$(dirname "$0")"

nvcc -ptx -arch=sm_90 kernels.cu -o - | sed 's/^\.version .*/.version 7.8/' > kernels.ptx
for ptxas in ptxas "$@"; do
    release=$("$ptxas" --version | sed -n 's/.*release \([0-9.]*\),.*/\1/p')
    "$ptxas" -v -arch=sm_90 kernels.ptx -o "$release.cubin" 2> "$release.log"
done
for mode in speed:lz4 size:zstd; do
    nvcc -fatbin kernels.cu -o "${mode#*:}.fatbin" -Xfatbin -compress-all --compress-mode="${mode%:*}" \
        -gencode 'arch=compute_80,code=[sm_80,compute_80]' -gencode arch=compute_90a,code=sm_90a
done

# `--concat` needs the nvcc of CUDA 13.5, in CONCAT_NVCC.
nvcc -cubin -arch=sm_80 dynamic.cu -o dynamic.cubin
"$CONCAT_NVCC" -fatbin --concat -lineinfo -maxrregcount=40 dynamic.cu -o concat.fatbin \
    -gencode 'arch=compute_80,code=[sm_80,sm_86,compute_80]' -gencode 'arch=compute_90,code=[sm_90,compute_90]'
