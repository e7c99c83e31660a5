"""The plain poller: every 50 ms it deletes the due rows, and syncs its output before it commits."""

import os
import sys
import time

from .session import Session

PERIOD_S = 0.05


def main() -> None:
    session = Session(sys.argv[1])
    as_json = "json_build_object" if session.is_postgres else "json_object"
    line = f"{as_json}('id', id, 'due_ms', due_ms, 'payload', payload)"
    while True:
        began = time.time()
        delete = f"DELETE FROM task WHERE due_ms <= {int(began * 1000)} RETURNING {line}"
        lines = session.run(session.begin, delete)
        os.write(1, lines.replace(b"}\n", b',"fired_ms":%d}\n' % (time.time() * 1000)))
        os.fdatasync(1)
        session.run("COMMIT")
        time.sleep(max(0, began + PERIOD_S - time.time()))


if __name__ == "__main__":
    main()
