#pragma once

#include "profile/report/report.h"

enum symjet_result sj_write_top(struct sj_report *report);
