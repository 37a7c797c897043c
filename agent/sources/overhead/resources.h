/* What overhead is made of. Memory is a level, in bytes; the rest are seconds and bytes that add
 * up. */
#ifndef AGENT_SOURCES_OVERHEAD_RESOURCES_H
#define AGENT_SOURCES_OVERHEAD_RESOURCES_H

enum resource { USE_CPU, USE_MEMORY, USE_READ, USE_WRITTEN, RESOURCES };

#endif
