/* NVIDIA's GPUs. The static agent cannot load NVML, and must not hang with it, so another process
 * asks the driver: picket-nvml, or else one long-running nvidia-smi. */
#ifndef AGENT_SOURCES_GPU_NVIDIA_H
#define AGENT_SOURCES_GPU_NVIDIA_H

/* Ends that process, and waits a moment for it. Not while the probe runs. */
void nvidia_stop(void);

#endif
