# shellcheck shell=bash
# A database: load rows in synced transactions, index them, and run joins that sort on disk.
/usr/bin/python3 - <<END
import random, sqlite3
random.seed($SEED)
db = sqlite3.connect("events.db")
db.execute("CREATE TABLE events (run, energy, detector, note)")
for batch in range($SIZE * 10):
    with db:
        db.executemany("INSERT INTO events VALUES (?, ?, ?, ?)", (
            (random.randrange(10**5), random.random(), random.randrange(64), "x" * 150)
            for _ in range(15000)))
db.execute("CREATE INDEX by_run ON events (run)")
for detector in range(6):
    db.execute("SELECT count(*) FROM events a JOIN events b USING (run) WHERE a.detector = ?",
               [detector]).fetchall()
db.execute("VACUUM")
END
