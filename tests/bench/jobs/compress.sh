# shellcheck shell=bash
# Archiving: write many small files, pack them on two threads, test the archive, and unpack it again.
/usr/bin/python3 - <<END
import os, random
random.seed($SEED)
words = [os.urandom(4).hex() for _ in range(3000)]
for i in range($SIZE * 400):
    os.makedirs(f"runs/{i % 50}", exist_ok=True)
    with open(f"runs/{i % 50}/{i}.log", "w") as log:
        log.write(" ".join(random.choices(words, k=1200)))
END
tar -c runs | xz -2 -T2 >runs.tar.xz
xz -t runs.tar.xz
rm -r runs
tar -xf runs.tar.xz
sync runs.tar.xz
