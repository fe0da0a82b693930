"""What the single env and the vector env both show of their tours."""

from typing import Any

from nc_envs.names import require_known
from nc_envs.tsp.batch import TourBatch
from nc_envs.tsp.instance import Instance
from nc_envs.tsp.layout import TourLayout
lazy from nc_envs.tsp.render import TourWindow


class TourView:
    metadata: dict[str, Any] = {"render_modes": ["human", "rgb_array"], "render_fps": 10}  # noqa: RUF012
    render_mode: str | None
    _window: Any = None

    @property
    def layout(self) -> TourLayout:
        return self.batch.layout

    @property
    def horizon(self) -> int:
        """The steps of a valid episode."""
        return self.layout.cities

    @property
    def options(self) -> dict[str, Any]:
        """The arguments that build this env again."""
        return dict(self.batch.options)

    @property
    def instances(self) -> list[Instance]:
        """The problem that each row is playing now."""
        return [self.batch.instance(row) for row in range(len(self.batch.rows))]

    def close(self, **kwargs: Any) -> None:
        if self._window is not None:
            self._window.close()
        self._window, self.closed = None, True

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_window": None}

    def _show(self, batch: TourBatch, render_mode: str | None) -> None:
        if render_mode is not None:
            require_known("render_mode", [render_mode], self.metadata["render_modes"])
        self.batch, self.render_mode = batch, render_mode

    def _frame(self, row: int) -> Any:
        if self.render_mode is None:
            return None
        if self._window is None:
            self._window = TourWindow(self.render_mode == "human")
        self._window.draw(self.batch.instance(row), self.batch.path(row), self.batch.rows[row])
        if self.render_mode == "human":
            return self._window.show(1 / self.metadata["render_fps"])
        return self._window.frame()
