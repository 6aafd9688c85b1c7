// Operations among the lanes of a warp. The operands are a result, a predicate result, the mask, and the inputs.
#pragma once

#include "control.hpp"

// What a lane gets from one that takes no part, which PTX leaves undefined.
constexpr u64 UNDEFINED = 0xdeadbeefdeadbeef;

// Returns the lanes whose masks are now complete. The others wait at this instruction.
inline Lanes gather(Warp& warp, const Instruction& instruction, Lanes arriving) {
  i64 here = warp.next - 1;
  u64* masks = warp.operand(instruction, 2);
  Lanes present = arriving | lanes_at(warp, warp.at_warp_sync, here), complete = 0;
  for_lanes(present, [&](int lane) {
    if (!has(masks[lane], lane)) throw Fault{"divergent warp: a lane is not in its own mask", lane};
    if (!(masks[lane] & warp.alive() & ~present)) complete |= Lanes(1) << lane;
  });
  suspend(warp, arriving & ~complete, warp.at_warp_sync, here);
  warp.at_warp_sync &= ~complete;
  warp.active |= complete;
  if (!warp.launch->lockstep) warp.earliest_ready = 0;
  return complete;
}

struct Outcome {
  u64 value;
  bool predicate = false;
};

// One lane's view of the instruction.
struct Member {
  int lane;
  Lanes group;
  Type type;
  const u64 *a, *b, *c;

  template <class Test>
  Lanes those(Test test) const {
    Lanes found = 0;
    for_lanes(group, [&](int other) { found |= Lanes(test(other)) << other; });
    return found;
  }
  Lanes ballot() const { return those([&](int other) { return a[other] & 1; }); }
  Lanes matches() const { return those([&](int other) { return type.extend(a[other]) == type.extend(a[lane]); }); }

  int distance() const { return b[lane] & 31; }
  int segment() const { return c[lane] >> 8 & 31; }
  int bound() const { return (lane & segment()) | (c[lane] & 31 & ~segment()); }
  Outcome shuffle(int from, bool upwards = false) const {
    bool in_range = upwards ? from >= bound() : from <= bound();
    if (!in_range) from = lane;
    return {has(group, from) ? a[from] : UNDEFINED, in_range};
  }

  template <class Combine>
  u64 reduce(Combine combine) const {
    u64 result = type.extend(a[lane]);
    for_lanes(group & ~(Lanes(1) << lane), [&](int other) { result = combine(result, type.extend(a[other])); });
    return result;
  }
};

[[gnu::noinline]] inline void collective(Warp& warp, const Instruction& instruction, Lanes arriving,
                                         Outcome (*outcome_of)(const Member&)) {
  Lanes lanes = gather(warp, instruction, arriving);
  Outcome outcomes[WARP_SIZE];
  auto operand = [&](int i) { return warp.operand(instruction, i); };
  for_lanes(lanes, [&](int lane) {
    Lanes group = operand(2)[lane] & lanes;
    outcomes[lane] = outcome_of({lane, group, instruction.type, operand(3), operand(4), operand(5)});
  });
  for_lanes(lanes, [&](int lane) {
    operand(0)[lane] = outcomes[lane].value;
    operand(1)[lane] = outcomes[lane].predicate;
  });
}

#define COLLECTIVE(name, ...)                                                                  \
  operations[name] = OPERATION {                                                               \
    collective(warp, instruction, lanes, [](const Member& me) { return Outcome{__VA_ARGS__}; }); \
  }
#define REDUCTION(name, expression) COLLECTIVE("redux." name, me.reduce([&](u64 x, u64 y) { return expression; }))

inline void define_warp_operations() {
  COLLECTIVE("shfl.up", me.shuffle(me.lane - me.distance(), true));
  COLLECTIVE("shfl.down", me.shuffle(me.lane + me.distance()));
  COLLECTIVE("shfl.bfly", me.shuffle(me.lane ^ me.distance()));
  COLLECTIVE("shfl.idx", me.shuffle((me.lane & me.segment()) | (me.distance() & ~me.segment())));
  COLLECTIVE("vote.ballot", me.ballot());
  COLLECTIVE("vote.all", me.ballot() == me.group);
  COLLECTIVE("vote.any", me.ballot() != 0);
  COLLECTIVE("vote.uni", me.ballot() == me.group || me.ballot() == 0);
  COLLECTIVE("match.any", me.matches());
  COLLECTIVE("match.all", me.matches() == me.group ? me.group : 0, me.matches() == me.group);
  REDUCTION("add", x + y);
  REDUCTION("and", x & y);
  REDUCTION("or", x | y);
  REDUCTION("xor", x ^ y);
  REDUCTION("min", me.type.less(x, y) ? x : y);
  REDUCTION("max", me.type.less(x, y) ? y : x);
  operations["bar.warp"] = OPERATION {
    if (gather(warp, instruction, lanes)) warp.sync_time = ++warp.block->time;
  };
  operations["activemask"] = OPERATION {
    for_lanes(lanes, [&](int lane) { warp.operand(instruction, 0)[lane] = lanes; });
  };
}
