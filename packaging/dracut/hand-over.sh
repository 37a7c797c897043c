#!/bin/sh
# The findings in /run pass to the real root by themselves. If that root has no agent, this one goes
# along in /run too, so the image can stay as it is, and read-only.
if [ ! -e "$NEWROOT/usr/bin/picket-agent" ] && [ ! -e "$NEWROOT/usr/local/bin/picket-agent" ]; then
    picket_agent=$(command -v picket-agent)
    picket_flags=
    mkdir -p /run/picket-boot /run/systemd/system/multi-user.target.wants
    cp -p "${picket_agent%/*}"/picket-* /run/picket-boot/
    if [ -e /etc/picket/agent.conf ]; then
        cp -p /etc/picket/agent.conf /run/picket-boot/
        picket_flags=' --config /run/picket-boot/agent.conf'
    fi
    sed "s|^ExecStart=.*|ExecStart=/run/picket-boot/picket-agent run$picket_flags|" \
        /usr/lib/systemd/system/picket-agent.service >/run/systemd/system/picket-agent.service
    ln -sf ../picket-agent.service /run/systemd/system/multi-user.target.wants/
fi
