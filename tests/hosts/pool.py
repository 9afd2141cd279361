"""Allocates known amounts on threads, in forked workers while those threads run, and in spawned workers."""

import multiprocessing
import threading
import zlib

PAGES, PAGE_BYTES = 16, 1 << 20
THREADS = WORKERS = 2


def checksum(seed):
    pages = [bytes([seed + i]) * PAGE_BYTES for i in range(PAGES)]
    return sum(map(zlib.crc32, pages))


def report(results, seed):
    results.put(checksum(seed))


def churn(stop):
    while not stop.wait(0.001):
        [str(i) for i in range(1000)]


def main():
    stop = threading.Event()
    background = threading.Thread(target=churn, args=[stop])
    background.start()
    sums = []
    threads = [threading.Thread(target=lambda i=i: sums.append(checksum(i))) for i in range(THREADS)]
    for thread in threads:
        thread.start()
    for method in "fork", "spawn":
        context = multiprocessing.get_context(method)
        results = context.SimpleQueue()
        workers = [context.Process(target=report, args=[results, i]) for i in range(WORKERS)]
        for worker in workers:
            worker.start()
        sums += [results.get() for _ in workers]
        for worker in workers:
            worker.join()
            assert worker.exitcode == 0
    stop.set()
    for thread in background, *threads:
        thread.join()
    print(sorted(sums))


if __name__ == "__main__":
    main()
