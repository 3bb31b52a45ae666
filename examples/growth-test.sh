#!/bin/sh
# Links the Hexagon object that it is given, and succeeds if the program does.
ld.lld-22 "$1" -o "$1.program" && qemu-hexagon -cpu v67 "$1.program"
