# shellcheck shell=sh
# A trainer on a real disk, whose clients are outside. The first boot ends in a power cut.
mkdir -p /usr /disk /shared
mount -t 9p -o trans=virtio,ro,cache=loose usr /usr
mount -t 9p -o trans=virtio shared /shared
for link in bin sbin lib lib64; do ln -s "usr/$link" "/$link"; done
mount -t ext4 /dev/vda /disk
ip addr add 10.0.2.15/24 dev eth0
ip link set eth0 up
[ -e /disk/trainer ] || { cp -r /shared/trainer /disk/ && sync; }
picket serve /disk/trainer --listen 0.0.0.0:7447 &
server=$!

# The test outside says when each has had its effect.
for trouble in full-disk partition loss clock end; do
    [ ! -e "/shared/$trouble.over" ] || continue
    await "test -e /shared/$trouble"
    case $trouble in
    full-disk) cat /dev/zero >/disk/ballast 2>/dev/null || true ;;
    partition) /usr/sbin/tc qdisc add dev eth0 root netem loss 100% ;;
    loss) /usr/sbin/tc qdisc add dev eth0 root netem loss 25% ;;
    clock) date -s "@$(($(date +%s) + 400 * 86400))" >/dev/null ;;
    end) break ;;
    esac
    : >"/shared/$trouble.on"
    await "test -e /shared/$trouble.over"
    rm -f /disk/ballast
    /usr/sbin/tc qdisc del dev eth0 root 2>/dev/null || true
    [ $trouble != clock ] || date -s "@$(($(date +%s) - 400 * 86400))" >/dev/null
done
kill $server
wait $server
cp /disk/trainer/picket.db /shared/after.db
