# The console's pages and uPlot, as C.

UPLOT = $(B)/uplot
PAGES := $(sort $(wildcard trainer/console/pages/*))
BIOME = npx --yes @biomejs/biome@1.9.4

$(UPLOT)/LICENSE: scripts/get-uplot
	$(call say,GET) scripts/get-uplot $(@D)

$(B)/gen/pages.c: $(PAGES) $(UPLOT)/LICENSE scripts/embed
	$(call say,EMBED) scripts/embed $(PAGES) $(UPLOT)/dist/uPlot.esm.js \
		$(UPLOT)/dist/uPlot.min.css >$@
