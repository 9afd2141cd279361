#!/bin/sh
# Runs 2,000 short commands, and then one that is worth profiling.
sum=0
for i in $(seq 500); do
    sum=$((sum + $(/bin/echo "$i" | cat | tr 1 2)))
    /bin/true
done
echo "$sum"
dd if=/dev/zero bs=64M count=1 status=none | wc -c
