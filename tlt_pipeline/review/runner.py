"""Bring the berries or the whole report up to date, while the page stays usable."""

from concurrent.futures import Future, ThreadPoolExecutor

from tlt_pipeline.errors import explain
from tlt_pipeline.graph import leading_to
from tlt_pipeline.review.desk import Desk
from tlt_pipeline.stages import stage_function


class Runner:
    def __init__(self, desk: Desk) -> None:
        self._desk, self._thread, self._doing = desk, ThreadPoolExecutor(1), ""
        self._run: Future[None] | None = None

    def start(self, until: str) -> None:
        if not self._run or self._run.done():
            self._doing = "starting"
            self._run = self._thread.submit(self._report if until == "report" else self._berries)

    def state(self) -> dict[str, str | None]:
        if self._run and not self._run.done():
            return {"doing": self._doing, "error": None}
        error = self._run and self._run.exception()
        return {"doing": None, "error": explain(error) if error else None}

    def _berries(self) -> None:
        """It publishes nothing, so the last report stays where it is."""
        data, name = self._desk.data, self._desk.season.name
        self._doing = "waiting for another run"
        with data.season_lock(name):
            season = data.season(name, self._desk.overrides)
            for self._doing in leading_to("berries"):
                season.run(self._doing, stage_function(self._doing))

    def _report(self) -> None:
        from tlt_pipeline.defs.launch import launch

        self._doing = "the whole season"
        launch(self._desk.data, self._desk.season.name, "report", self._desk.overrides)
