#pragma once

#include "profile/report/report.h"

enum symjet_result sj_write_folded(struct sj_report *report);
