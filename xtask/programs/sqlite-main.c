// Runs a few queries on a database in memory and prints their rows.
#include <stdio.h>

#include "sqlite3.h"

static const char queries[] =
    "create table t(id integer primary key, a, b text);"
    "with recursive n(i) as (values(1) union all select i + 1 from n where i < 3000)"
    "  insert into t select i, i * 7919 % 101, printf('%x', i * i) from n;"
    "create index by_a on t(a, b);"
    "update t set b = upper(b) where a % 3 = 0; delete from t where id % 11 = 0;"
    "select a, count(*), max(b), avg(id) from t group by a order by 2 desc, 1 limit 5;"
    "select count(*) from t x join t y on x.a = y.id where y.b like '%a%';"
    "select id, sum(a) over (order by id rows 3 preceding), json_array(a, b) from t limit 5;"
    "pragma integrity_check;";

static int print_row(void *unused, int count, char **values, char **names) {
  for (int i = 0; i < count; i++) printf("%s%c", values[i], i + 1 < count ? '|' : '\n');
  return 0;
}

int main(void) {
  sqlite3 *database;
  return sqlite3_open(":memory:", &database) || sqlite3_exec(database, queries, print_row, 0, 0);
}
