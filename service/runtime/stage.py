"""The product in force, and the steps by which the children are made ready for another."""

import asyncio
import time

from config.errors import InputError
from config.rig import Rig
from service.runtime.dispatch import Dispatcher
from service.runtime.ledger import Ledger
from service.runtime.link import HubEnd
from service.runtime.messages import OpenSource
from service.runtime.products import Product
from service.runtime.reporter import Reporter
from service.runtime.supervisor import ACQUISITION, WORKER, Role, Supervisor

_LONGEST_PART_S = 5  # under the camera


class Stage:
    """Each step raises InputError if the product cannot run. The hub passes on the children's replies."""

    def __init__(
        self,
        product: Product,
        link: HubEnd,
        children: Supervisor,
        dispatcher: Dispatcher,
        ledger: Ledger,
        reporter: Reporter,
    ) -> None:
        self._link, self._children, self._dispatcher, self._ledger, self._reporter = (
            link,
            children,
            dispatcher,
            ledger,
            reporter,
        )
        self.product, self.camera_order, self.rig, self.calibration = product, product.open, Rig(), ""
        self.can_change = self.resetting_camera = False
        self._replies: dict[Role, asyncio.Future[str]] = {}  # that a step waits for: a refusal, or ""
        reporter.recipe_in_force(product.ref, "start")

    async def warm(self, product: Product) -> None:
        """One worker at a time, while the others inspect."""
        try:
            for pid in self._dispatcher.pids():
                self._dispatcher.resting = pid
                if pid in self._dispatcher.pids() and self._link.send(pid, product.load):
                    await self._reply_from(WORKER)
        finally:
            self._dispatcher.resting = None

    async def prepare_camera(self, product: Product) -> None:
        """Only a change in the camera's settings takes the line offline."""
        if product.settings.source == self.product.settings.source and (
            mismatch := self.rig.mismatch(product.open.recipe)
        ):
            raise InputError(mismatch)
        if product.open.source != self.camera_order.source:
            await self._gap_on_the_belt()
            self._reset_camera(product.open)
            await self._reply_from(ACQUISITION)

    async def _gap_on_the_belt(self) -> None:
        """None comes if the sensor is stuck or the belt stands. The part under the camera is then rejected."""
        give_up_at = time.monotonic() + _LONGEST_PART_S
        while self._ledger.open_parts() and time.monotonic() < give_up_at:
            if "sensor_stuck" in self._reporter.health.troubles:
                return
            await asyncio.sleep(0.001)

    def switch(self, product: Product, by: str) -> None:
        if product.open.source != self.camera_order.source:
            self._reset_camera(product.open)
        if product is not self.product:
            self._reporter.recipe_in_force(product.ref, by)
        self.product, self.camera_order, self.resetting_camera = product, product.open, False

    def _reset_camera(self, order: OpenSource) -> None:
        self.camera_order, self.resetting_camera = order, True
        self._children.retire(ACQUISITION)

    async def _reply_from(self, role: Role) -> None:
        self._replies[role] = reply = asyncio.get_running_loop().create_future()
        try:
            refusal = await asyncio.wait_for(reply, role.start_s)
        except TimeoutError:
            refusal = f"{role.name} did not get ready in {role.start_s} s"
        if refusal:
            raise InputError(refusal)

    def reply(self, role: Role, refusal: str) -> None:
        if (reply := self._replies.pop(role, None)) and not reply.done():
            reply.set_result(refusal)
