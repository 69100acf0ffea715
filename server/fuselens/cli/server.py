"""`fuselens server`."""

import os
from argparse import Namespace

from fuselens.workspace.pool import Pool

_WORKERS = 2
_SPARE_WORKERS = 2


async def run(_: Namespace) -> int:
    async with Pool(_WORKERS, _SPARE_WORKERS) as pool:
        # Loading the protocol's types takes as long as starting a worker, so both happen at once.
        await pool.warm_up(_WORKERS)
        from fuselens.lsp.server import serve

        status = await serve(pool)
    # A normal exit would wait for a file that is still being read.
    os._exit(status)
