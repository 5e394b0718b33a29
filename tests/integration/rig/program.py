"""Runs a Pulumi program in this process, as the language host would in a process of its own."""

import asyncio
import contextvars
from concurrent.futures import ThreadPoolExecutor

from pulumi.runtime.settings import reset_options
from pulumi.runtime.stack import run_in_stack

PROJECT, STACK = "fleet", "dev"
MOST_AT_ONCE = 64  # a resource holds a thread for as long as it waits


def run_program(program, monitor, stopped):
    """Raises the program's error. Like the engine, it abandons the program once the future `stopped` is done."""

    async def run():
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(MOST_AT_ONCE))
        # After one resource fails, each output that depends on it would log the same error.
        asyncio.get_running_loop().set_exception_handler(lambda *_: None)
        reset_options(PROJECT, STACK, monitor_address=monitor, preview=False, organization="organization")
        running = asyncio.ensure_future(run_in_stack(program))
        await asyncio.wait([running, asyncio.wrap_future(stopped)], return_when=asyncio.FIRST_COMPLETED)
        if running.done():
            running.result()

    # The SDK keeps its settings in context variables, so an empty context is a fresh start.
    contextvars.Context().run(asyncio.run, run())
