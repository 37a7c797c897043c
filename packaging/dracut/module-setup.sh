#!/bin/bash
# shellcheck disable=SC2154
# Runs the agent from the initramfs on. `dracut --add picket` takes it.

check() {
    require_binaries picket-agent || return 1
    return 255
}

depends() {
    echo systemd
}

install() {
    local agent unit=/usr/lib/systemd/system/picket-agent.service
    agent=$(find_binary picket-agent)
    inst_multiple "$agent" cp mkdir ln sed
    inst_multiple -o "${agent%/*}/picket-nvml" /etc/picket/agent.conf
    inst_simple "$moddir/picket-agent.service" "$unit"
    mkdir -p "$initdir/$systemdsystemunitdir/initrd.target.wants"
    ln -sf "$unit" "$initdir/$systemdsystemunitdir/initrd.target.wants/"
    inst_hook pre-pivot 90 "$moddir/hand-over.sh"
}
