import threading

from augkit.native.threads import PerThread


def values_of_new_threads(memory, count):
    found, meeting = [], threading.Barrier(count, timeout=60)

    def look():
        found.append(memory.own)
        meeting.wait()

    threads = [threading.Thread(target=look) for _ in range(count)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    return found


def test_living_threads_share_nothing_and_new_ones_inherit_from_those_that_ended():
    memory = PerThread(object, [])
    first = values_of_new_threads(memory, 3)
    assert len({memory.own, *first}) == 4
    second = values_of_new_threads(memory, 4)
    assert set(first) < set(second) and len({memory.own, *second}) == 5
