import asyncio
from unittest.mock import AsyncMock, Mock

from stepwatch.supervisor.coordinator import Coordinator
from stepwatch.supervisor.hold.state import HoldState, RunTraits


async def test_no_check_is_offered_while_a_step_is_being_recorded():
    hold = Mock(state=HoldState(RunTraits()), send=Mock(return_value=[]))
    offered = asyncio.Event()
    scheduler = Mock(offer=lambda run, turn_over: offered.set())
    coordinator = Coordinator(Mock(), hold, Mock(take=list), scheduler, AsyncMock(), Mock(), Mock())
    async with coordinator.lock():
        pass
    async with coordinator.lock():
        await asyncio.sleep(0.1)  # The offer that the first change planned falls due.
        assert not offered.is_set()
    await asyncio.wait_for(offered.wait(), 30)
