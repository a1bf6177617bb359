"""The frame loop: wait for a frame, label it, and hand the report on."""

import logging
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass

from underfoot.config.settings import Settings
from underfoot.errors import UnderfootError
from underfoot.outputs.base import Losses, Sink
from underfoot.outputs.delivery.threads import Delivery, SinkThreads, start_users_sinks
from underfoot.report import Report
from underfoot.sources.base import Source
from underfoot.system.realtime import no_collection, realtime_thread
from underfoot.vehicle.feeds import Feed
from underfoot.vehicle.state import Vehicle

from .budget import QUALITIES, Governor, Step
from .capture import Arrival, Capture, capture_of
from .lineup import Lineup
from .pipeline import Pipeline
from .planning import LivePlanner, Planner
from .silence import SilenceTimer
from .summary import Summary

log = logging.getLogger(__name__)

POLL_S = 0.1  # how soon a waiting loop notices `stop`


@dataclass(frozen=True, kw_only=True)
class Parts:
    """What a loop is made of. `build.py` makes them."""

    source: Source
    lineup: Lineup
    pipeline: Pipeline
    settings: Settings
    planner_over: Callable[[Planner], Planner]  # a replay puts its own before the live one
    feeds: Sequence[Feed]
    vehicle: Vehicle
    outputs: Sequence[Delivery]
    losses: Losses  # where those count what they miss
    opened: ExitStack  # closes the outputs, and whatever else they needed


class FrameLoop:
    def __init__(self, parts: Parts, *, frames: int | None, sinks: Sequence[Sink]) -> None:
        self.source = parts.source
        self.labeler = parts.lineup.main
        self.settings = parts.settings
        self.sinks = list(sinks)
        self.vehicle = parts.vehicle
        self.summary = Summary(started=self.source.clock.now(), losses=parts.losses)
        self.pulse: Callable[[], None] = lambda: None  # called on each turn of the loop, at least ten times a second
        self._parts = parts
        self._clock = self.source.clock
        self._frame_limit = frames
        self._running = False
        self._spent = False  # it has closed its sinks or outputs
        self._stopping = False
        self._save_requested = False

    def stop(self) -> None:
        """Ends the run after the frame in hand. A signal handler or another thread may call it."""
        self._stopping = True

    def request_save(self) -> None:
        """Has the service's black box save its last frames. A signal handler or another thread may call it."""
        self._save_requested = True

    @property
    def cut_short(self) -> bool:
        """Whether a run over files was stopped before their end."""
        done = self.summary.source_ended or self.summary.frames in (self._frame_limit, self.source.count)
        return not (done or self.source.live)

    def run(self) -> Summary:
        """Runs to the end, feeding only the sinks and outputs."""
        for _ in self.shared_reports():
            pass
        return self.summary

    def __iter__(self) -> Iterator[Report]:
        # The caller may draw on what it gets, while threads of this process have yet to save it.
        on_threads = self.sinks or any(isinstance(outputs, SinkThreads) for outputs in self._parts.outputs)
        with closing(self.shared_reports()) as reports:
            for report in reports:
                yield report.copy() if on_threads else report

    def shared_reports(self) -> Generator[Report, None, None]:
        """The very reports that the sinks get, for a caller that only reads them."""
        if self._running or self._spent:
            state = "is running already" if self._running else "has run, and closed its outputs"
            raise UnderfootError(f"this Loop {state}; keep its iterator to go on with it, or make a new Loop")
        self._running = True
        try:
            yield from self._delivered()
        except Exception:
            self.request_save()
            raise
        finally:
            self._running = False
            self._spent = bool(self.sinks or self._parts.outputs)
            self._pass_on_request()
            self._parts.opened.close()

    def _delivered(self) -> Iterator[Report]:
        parts = self._parts
        has_grid = parts.settings.ground.height_m is not None
        planner = parts.planner_over(LivePlanner(self._warm_up(), self.vehicle, has_grid=has_grid))
        parts.pipeline.restart()
        self.summary = Summary(started=self._clock.now(), losses=parts.losses)
        with ExitStack() as cleanup:
            sinks = start_users_sinks(self.sinks, live=self.source.live, losses=parts.losses)
            cleanup.callback(sinks.close)
            for feed in parts.feeds:
                cleanup.enter_context(feed(self.vehicle))
            capture = cleanup.enter_context(closing(capture_of(self.source, wait_for_sensor=self.settings.source.wait)))
            cleanup.enter_context(realtime_thread(self.settings.budget.cpus, self.settings.budget.priority))
            for report in self._reports(capture, planner):
                for outputs in (*parts.outputs, sinks):
                    outputs.send(report)
                self.summary.add(report)
                yield report
                if self.summary.frames == self._frame_limit:
                    break

    def _reports(self, capture: Capture, planner: Planner) -> Iterator[Report]:
        silence = SilenceTimer(self.source, self._clock.now())
        while not self._stopping:
            self.pulse()
            self._pass_on_request()
            until_due = max(silence.due - self._clock.now(), 0)
            arrival = capture.next(min(POLL_S, until_due) if self.source.live else POLL_S)
            if arrival:
                silence.note_frame(arrival.time)
                yield self._report(arrival, planner)
            elif capture.ended:
                self.summary.source_ended = True
                return
            elif self.source.live and silence.is_due(self._clock.now(), in_trouble=bool(capture.trouble)):
                silence.note_report(self._clock.now())
                yield self._parts.pipeline.silence(capture.trouble or "the sensor is silent", silence.count)

    def _report(self, arrival: Arrival, planner: Planner) -> Report:
        with no_collection:
            plan = planner.plan(arrival.frame, arrival.captured)
            report = self._parts.pipeline.report(arrival.frame, arrival.captured, plan)
        if report.times_ms:
            planner.observe(report.times_ms["total"])
        return report

    def _pass_on_request(self) -> None:
        if self._save_requested:
            self._save_requested = False
            for outputs in self._parts.outputs:
                outputs.request()

    def _warm_up(self) -> Governor:
        """Compiles everything, and times each step that the budget may need. Files never step down."""
        pipeline = self._parts.pipeline
        lineup = self._parts.lineup
        budget_ms = self.settings.budget.ms
        if lineup.for_grey is not lineup.main:
            pipeline.cost_ms(lineup.for_grey, quality=0)
        ladder = [(labeler, quality) for labeler in (lineup.main, *lineup.fallbacks) for quality in QUALITIES]
        if not self.source.live:
            ladder = ladder[:1]
        steps = [Step(labeler, quality, pipeline.cost_ms(labeler, quality)) for labeler, quality in ladder]
        pipeline.warm_up_products()
        quickest_ms = min(step.cost_ms for step in steps)
        if quickest_ms > budget_ms:
            width, height = self.source.size
            log.warning(
                f"The budget of {budget_ms:g} ms cannot be met: a {width}x{height} frame takes at least "
                f"{quickest_ms:.2f} ms here, so frames will be late. Raise it, or choose a faster model."
            )
        return Governor(budget_ms, steps)
