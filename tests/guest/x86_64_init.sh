#!/bin/busybox sh
# The first process of the guest that scripts/systems/x86-64-guest starts. It changes settings of
# the whole machine, so it refuses to run as any other process.
[ $$ = 1 ] || exit 2
set -eux
trap 'dmesg | tail; poweroff -f' EXIT

/bin/busybox --install -s /bin
export PATH=/bin:/usr/bin HOME=/root
mkdir -p /proc /dev /etc /root /home/alice /var/tmp /work
mount -t proc proc /proc
mount -t devtmpfs dev /dev
chmod 755 /
chmod 1777 /var/tmp /work
chown 1000 /home/alice
printf '%s\n' root:x:0:0::/root:/bin/sh alice:x:1000:1000::/home/alice:/bin/sh \
    service:x:1001:1001::/nonexistent:/bin/sh >/etc/passwd
printf '%s\n' root:x:0: alice:x:1000: service:x:1001: staff:x:50:alice >/etc/group
cd /work

as() { su "$1" -c "$2"; }

# shellcheck source=tests/guest/tracer.sh
. /tests/tracer.sh
# shellcheck source=tests/guest/core_pattern.sh
. /tests/core_pattern.sh

echo PASSED
