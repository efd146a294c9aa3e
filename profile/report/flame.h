#pragma once

#include "profile/report/report.h"

enum symjet_result sj_write_flame_graph(struct sj_report *report);
