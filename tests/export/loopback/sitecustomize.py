"""On PYTHONPATH, this keeps Python's sockets in a cluster's every process on this machine.

An attempt to leave is refused, and noted in the file that REFUSED_HOSTS names, since its maker may hide it.
"""

import os
import sys

LOCAL = {None, "", "localhost", "127.0.0.1", "::1"}


def refuse_other_hosts(event, arguments):
    if event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    else:
        return
    if host not in LOCAL:
        with open(os.environ["REFUSED_HOSTS"], "a") as file:
            print(host, file=file)
        raise OSError(f"{host} is not on loopback")


sys.addaudithook(refuse_other_hosts)
