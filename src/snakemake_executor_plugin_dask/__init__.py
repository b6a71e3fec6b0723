"""`snakemake --executor dask`: runs each job on a dask worker.

Every start of Snakemake imports this package, so it must not import dask.
"""

from dataclasses import dataclass, field

from snakemake_interface_executor_plugins.settings import CommonSettings, ExecutorSettingsBase

from snakemake_executor_plugin_dask.executor import Executor

__all__ = ["Executor", "ExecutorSettings", "common_settings"]


@dataclass
class ExecutorSettings(ExecutorSettingsBase):
    cluster: str | None = field(
        default=None,
        metadata={
            "help": "The cluster to start: local (the default), or a dask-jobqueue kind such as slurm, "
            "which is set up under jobqueue.KIND in dask's config.",
            "metavar": "KIND",
            "type": str,
        },
    )
    address: str | None = field(
        default=None,
        metadata={"help": "Use this running scheduler, and start none.", "metavar": "ADDRESS", "type": str},
    )
    worker_timeout: float = field(
        default=600,
        metadata={"help": "Give up when jobs have had no worker for this long.", "metavar": "SECONDS"},
    )


common_settings = CommonSettings(
    non_local_exec=True,
    implies_no_shared_fs=False,
    job_deploy_sources=False,
    pass_envvar_declarations_to_cmd=False,
    auto_deploy_default_storage_provider=False,
)
