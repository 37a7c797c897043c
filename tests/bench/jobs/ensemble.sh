# shellcheck shell=bash
# An ensemble: forked workers share a large table, fill memory of their own in turn, and rest between rounds.
/usr/bin/python3 - <<END
import multiprocessing, time, numpy
table = numpy.random.default_rng($SEED).random(($SIZE * 3000, 1000))
def member(seed):
    own = table[numpy.random.default_rng(seed).permutation(len(table))]
    return numpy.linalg.eigvalsh(own.T @ own)[-1]
for first in range(0, 24, 6):
    with multiprocessing.Pool(2) as pool:
        print(pool.map(member, range(first, first + 6)))
    time.sleep(4)
END
