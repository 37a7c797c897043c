# shellcheck shell=sh
# The agent starts on a read-only root in 1970, before the network card has its driver.
mkdir /read-only
mount --bind / /read-only
mount -o remount,bind,ro /read-only
for folder in proc sys dev run; do mount --bind "/$folder" "/read-only/$folder"; done
mount -t cgroup2 none /read-only/sys/fs/cgroup
if touch /read-only/file 2>/dev/null; then exit 1; fi
now=$(date +%s)
date -s @100 >/dev/null
chroot /read-only picket-agent run --trainer 10.0.2.100:7447 --interval 50ms \
    --sessions overhead &
await 'picket-agent status | grep -i unreachable'

for module in /late/*.ko; do insmod "$module"; done
ip addr add 10.0.2.15/24 dev eth0
ip link set eth0 up
date -s "@$now" >/dev/null
await 'picket-agent status | grep -E "^model +[0-9a-f]{16}"'
await 'picket-agent check'
echo "HEALTHY: $(picket-agent status --json)"

# It holds its block, since nothing reads the pipe.
# shellcheck disable=SC2216
dd if=/dev/zero bs=400M count=1 2>/dev/null | sleep 600 &
await 'picket-agent status | grep "A memory leak"'
echo "CHECK: $(picket-agent check)"
sleep 5
