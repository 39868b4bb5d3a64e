"""What the keys do that choose a pane, a row, or how the diff is shown."""

from stepwatch.errors import StepwatchError
from stepwatch.ui.actions.finding import FindActions
from stepwatch.ui.dialogs.questions import Ask
from stepwatch.ui.jobs import errand
from stepwatch.ui.keys.keymap import shown
from stepwatch.ui.panes.area import AGENT, DIFF, STEPS, VERIFY


class ViewActions(FindActions):
    def action_steps_pane(self) -> None:
        self.bring(STEPS)

    def action_diff_pane(self) -> None:
        self.bring(DIFF)

    def action_verify_pane(self) -> None:
        if self.allows("verify_pane"):
            self.bring(VERIFY)

    def action_agent(self) -> None:
        if self.allows("agent"):
            self.bring(AGENT)

    def action_leave_agent(self) -> None:
        self.leave_agent()

    def action_next_pane(self) -> None:
        self._turn(1)

    def action_previous_pane(self) -> None:
        self._turn(-1)

    def _turn(self, direction: int) -> None:
        """Past the agent's pane, which would keep the next Tab for itself."""
        names = [name for name in self.pane_names if name != AGENT]
        now = names.index(self.front) if self.front in names else -1
        self.bring(names[(now + direction) % len(names)])

    def action_zoom(self) -> None:
        self.zoomed = not self.zoomed
        self.bring(self.front)

    def action_zoom_agent(self) -> None:
        if self.allows("zoom_agent"):
            self.zoomed = True
            self.bring(AGENT)

    def action_show_all(self) -> None:
        """One thing at a time, the newest kind first."""
        self.clear_notice()
        if self.search:
            self.end_search()
        elif self.front != STEPS or self.zoomed:
            self.zoomed = False
            self.bring(STEPS)
        elif self.steps.sieve.folded_to:
            self.steps.fold("")
        elif self.steps.sieve.actions:
            self.steps.filter(frozenset())

    def action_back(self) -> None:
        self.player.hop(-1)

    def action_forth(self) -> None:
        self.player.hop(1)

    @errand
    async def action_jump(self) -> None:
        last = len(self.run.steps)
        answer = await self._dialog(Ask("Jump", f"To which step, 0 to {last}?", "go"))
        if answer := (answer or "").strip():
            if not answer.isdecimal() or len(answer) > 12 or int(answer) > last:
                raise StepwatchError(f'There is no step "{answer}"', f"This run has {last}")
            self.steps.select_step(int(answer))

    def action_latest(self) -> None:
        self.steps.action_last()

    def action_follow(self) -> None:
        if not self.link.is_live:
            self.notice(f"Only a live run can be followed. {shown('latest')} goes to the end.")
        elif self.steps.following:
            self.steps.select(self.steps.index, follow=False)
        else:
            self.steps.action_last()

    def action_widen(self) -> None:
        if self.allows("widen"):
            self.diff.widen()
            self.redraw()

    def action_split(self) -> None:
        self.diff.switch_split()
        self.notice(f"Diffs are shown {'side by side' if self.diff.is_split else 'in one column'}.")

    def action_faster(self) -> None:
        if self.allows("faster"):
            self.player.change_speed(2)

    def action_slower(self) -> None:
        if self.allows("slower"):
            self.player.change_speed(0.5)
