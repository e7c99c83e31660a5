#!/usr/bin/env python3
"""A worker that POSTs each task's payload to a URL.

    tickpool-scheduler run STORE --timeout 60 -- python3 http_worker.py URL

A task whose payload is a JSON object such as {"weekdays_in": "Europe/Berlin"} comes again at 09:00
on the next weekday in that time zone. A failed request is retried by the scheduler.
"""

import json
import sys
import threading
import urllib.parse
import urllib.request
from datetime import datetime, time, timedelta
from typing import Any
from zoneinfo import ZoneInfo

AT_ONCE = 32
TIMEOUT_S = 30
room = threading.Semaphore(AT_ONCE)
output = threading.Lock()


def next_weekday_ms(after_ms: int, zone: ZoneInfo) -> int:
    """Counts in days of the calendar, so 09:00 stays 09:00 when the clocks change."""
    day = datetime.fromtimestamp(after_ms / 1000, zone).date()
    while True:
        nine_ms = int(datetime.combine(day, time(9), zone).timestamp() * 1000)
        if day.weekday() < 5 and nine_ms > after_ms:
            return nine_ms
        day += timedelta(days=1)


def zone_of(payload: str) -> ZoneInfo | None:
    try:
        name = json.loads(payload)["weekdays_in"]
    except (ValueError, TypeError, KeyError):
        return None
    return ZoneInfo(name)


def handle(url: str, task: dict[str, Any]) -> None:
    answer = {"receipt": task["receipt"]}
    try:
        payload = task["payload"] or ""
        zone = zone_of(payload)
        headers = {"Content-Type": "application/json", "Task-Id": urllib.parse.quote(task["id"])}
        request = urllib.request.Request(url, payload.encode(), headers)
        urllib.request.urlopen(request, timeout=TIMEOUT_S).close()
        if zone:
            answer["again_ms"] = next_weekday_ms(task["fired_ms"], zone)
    except Exception as error:
        answer["error"] = f"{type(error).__name__}: {error}"
    with output:
        print(json.dumps(answer), flush=True)
    room.release()


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit("usage: http_worker.py URL")
    for line in sys.stdin.buffer:
        room.acquire()
        threading.Thread(target=handle, args=(sys.argv[1], json.loads(line))).start()


if __name__ == "__main__":
    main()
