"""numba's compiler, less the work that augkit's code has no use for.

These override private methods of numba's `CPUCodeLibrary`, so check them when numba is upgraded.
`jit.py` tries them before the first kernel is compiled.
"""

from typing import Any

from llvmlite import binding
from numba.core import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.registry import CPUDispatcher


class _Kernel(JITCodeLibrary):
    """Optimised once, as a whole. numba's earlier rounds are there to remove reference counts."""

    _final_module: Any
    works_on_loops = True

    def _passes(self) -> Any:
        options = binding.create_pipeline_tuning_options(speed_level=3 if self.works_on_loops else 2)
        options.loop_unrolling = options.loop_vectorization = self.works_on_loops
        options.slp_vectorization = False
        return binding.create_pass_builder(self._codegen._tm, options)

    def _optimize_functions(self, module: Any) -> None:
        """Only shrinks the code, which is copied into each caller."""
        module.data_layout = self._codegen._data_layout
        manager = binding.create_new_module_pass_manager()
        manager.add_sroa_pass()
        manager.add_simplify_cfg_pass()
        manager.run(module, self._passes())

    def _optimize_final_module(self) -> None:
        passes = self._passes()
        passes.getModulePassManager().run(self._final_module, passes)


class _Bookkeeping(_Kernel):
    works_on_loops = False


class _LinkOnly(_Kernel):
    """The code of a function that is only ever linked into others, which optimise it and emit it."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        # numba looks up a function's global variables once it is compiled, so those alone are emitted.
        whole = self._final_module
        stub = "\n".join(str(variable) for variable in whole.global_variables if "NumbaEnv" in variable.name)
        self._final_module = binding.parse_assembly(stub)
        self._final_module.name, self._final_module.data_layout = whole.name, whole.data_layout
        super()._finalize_final_module()
        self._final_module = whole


class KernelCompiler(Compiler):
    library: type[_Kernel] = _Kernel
    is_tuned = True  # without it, all of these are numba's own compiler

    def __init__(self, *args: Any, **keywords: Any) -> None:
        super().__init__(*args, **keywords)
        if KernelCompiler.is_tuned:
            self.state.library = self.library(self.state.targetctx.codegen(), "augkit")
            if self.library is not _LinkOnly:
                self.state.library.enable_object_caching()


class BookkeepingCompiler(KernelCompiler):
    """Neither unrolls nor vectorises loops."""

    library = _Bookkeeping


class HelperCompiler(KernelCompiler):
    library = _LinkOnly


class Helper(CPUDispatcher):
    """Compiled once for int64. numba would compile it again for each constant that it is called with."""

    def get_call_template(self, args: Any, keywords: Any) -> Any:
        return super().get_call_template([types.unliteral(kind) for kind in args], keywords)
