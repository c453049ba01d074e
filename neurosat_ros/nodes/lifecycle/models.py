"""The neurocontroller's models: load one away from the answering path, hand over to it, and note each that flew."""

from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

from rcl_interfaces.msg import SetParametersResult
from rclpy.parameter import Parameter

from neurosat_ros.control.models.loading import make_controller, model_for
from neurosat_ros.control.models.model_file import ModelFile
from neurosat_ros.control.runtime.handover import ModelHandover
from neurosat_ros.control.runtime.phases import Preparer, Proposer
from neurosat_ros.errors import UserError, explain
from neurosat_ros.nodes.lifecycle.graph_node import GraphNode
from neurosat_ros.nodes.lifecycle.reporter import ERROR, OK, WARN
from neurosat_ros.telemetry.model_log import ModelLog


class Source(NamedTuple):
    name: str  # or path
    model: ModelFile


class Models:
    """The parameter `controller` offers a model, and then mirrors the one in command."""

    def __init__(self, node: GraphNode) -> None:
        self._node, self._craft, self._period = node, node.scenario.satellite, node.scenario.period
        folder, resumed = node.record_folder, node.placement.resumed
        self._log = ModelLog(folder) if folder else None
        name = str((resumed and self._log and self._log.in_force()) or node.options.controller)
        source = Source(name, model_for(name, self._craft, self._period))
        controller = make_controller(source.model, self._craft, self._period)
        self.preparer = Preparer(controller.steppable())
        self.enabled = self.preparer.parameters.sensing.enabled  # a view
        self.enable(node.options.enabled_wheels(self._craft))
        self.handover = ModelHandover(source, Proposer(controller, self.preparer))
        self._unlogged = [(self.handover.tag.model, "restart" if resumed else "start")]
        self._loader = ThreadPoolExecutor(1)
        self._loading: Future[tuple[Source, Proposer]] | None = None
        self.news = ""
        self._mirror()
        node.add_on_set_parameters_callback(self._on_parameters)

    @property
    def busy(self) -> bool:
        return self._loading is not None or self.handover.busy

    def _warmed(self, source: Source) -> tuple[Source, Proposer]:
        return source, Proposer(make_controller(source.model, self._craft, self._period), self.preparer)

    def enable(self, wheels: list[bool]) -> None:
        if len(wheels) == len(self.enabled):
            self.enabled[:] = wheels

    def _on_parameters(self, parameters: list[Parameter]) -> SetParametersResult:
        for name in (str(each.value) for each in parameters if each.name == "controller" and not self._mirroring):
            try:
                self._loading = self._loader.submit(
                    self._warmed, Source(name, model_for(name, self._craft, self._period))
                )
            except (UserError, OSError) as error:
                self._node.reporter.log(WARN, f"refused a model, and flying on: {explain(error)}")
                return SetParametersResult(successful=False, reason=explain(error))
        return SetParametersResult(successful=True)

    def _mirror(self) -> None:
        self._mirroring = True
        self._node.set_parameters([Parameter("controller", value=self.handover.tag.name)])
        self._mirroring = False

    def _keep(self, log: ModelLog, stamp: int, model: ModelFile, reason: str) -> None:
        try:
            log.add(stamp, model, reason)
        except OSError as error:
            self._node.reporter.log(ERROR, f"could not keep the model with the recording: {explain(error)}")

    def attend(self) -> None:
        node = self._node
        if self._loading and self._loading.done():
            if error := self._loading.exception():
                node.reporter.log(WARN, f"refused a model, and flying on: {error}")
                self._mirror()
            else:
                self.handover.offer(*self._loading.result())
            self._loading = None
        while self.handover.changes:
            (name, model), reason = self.handover.changes.pop(0)
            self._unlogged.append((model, reason))
            self.news = f" ({reason})"
            node.reporter.log(OK, f"now flying {name}: {reason}")
            self._mirror()
        while self._log and node.stamp and self._unlogged:
            node.reporter.later(self._keep, self._log, node.stamp, *self._unlogged.pop(0))
