REGRAFT ?= regraft
MODULES := rules.py

all: $(MODULES)

%.py: %.pdll
	$(REGRAFT) compile $< -o $@ -d $*.d

-include $(MODULES:.py=.d)
