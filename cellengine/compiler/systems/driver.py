"""Wraps the body for one entity in the loop over a system's matches.

The loop looks at 64 slots at a time. Where the body allows and enough of them match, it takes them in groups:
it runs the body on every lane of a group, matching or not, into buffers, and keeps the results of those that
match. That loop has a fixed length and cannot alias anything, so LLVM turns it into one pass of vector
instructions, and scattered matches cost little more than a solid run. If a match has to leave it, to spawn,
to call the C library or to be handed back, the buffers are dropped and the group is redone a slot at a time.
"""

from cellengine.compiler.systems.fields import Fields, Staged, machine_type
from cellengine.compiler.systems.ir import Emitter
from cellengine.compiler.systems.layout import ColumnAddress, Header, Status
from cellengine.core.store.buffers import BLOCK

DENSE = 12
"""With fewer matches in a block than this, visiting them one by one is quicker."""
AHEAD = 512
"""How many slots ahead the written columns are fetched, which pays once they outgrow the nearer caches."""

_UNDO = """
define internal void @remember(ptr %log, i64 %count, ptr %place, i64 %size) alwaysinline {
  %address = getelementptr [3 x i64], ptr %log, i64 %count, i64 0
  %length = getelementptr i64, ptr %address, i64 1
  %old = getelementptr i64, ptr %address, i64 2
  store ptr %place, ptr %address
  store i64 %size, ptr %length
  call void @llvm.memcpy.p0.p0.i64(ptr %old, ptr %place, i64 %size, i1 false)
  ret void
}

define internal void @undo(ptr %log, i64 %count) noinline cold {
entry:
  br label %test
test:
  %left = phi i64 [%count, %entry], [%index, %restore]
  %none = icmp eq i64 %left, 0
  br i1 %none, label %done, label %restore
restore:
  %index = sub i64 %left, 1
  %address = getelementptr [3 x i64], ptr %log, i64 %index, i64 0
  %length = getelementptr i64, ptr %address, i64 1
  %old = getelementptr i64, ptr %address, i64 2
  %place = load ptr, ptr %address
  %size = load i64, ptr %length
  call void @llvm.memcpy.p0.p0.i64(ptr %place, ptr %old, i64 %size, i1 false)
  br label %test
done:
  ret void
}
"""


def module_text(fields: Fields, counters: dict[Header, str], record_width: int) -> str:
    """The whole module, once the body's last block is the end of `update`. Its entry point is `run`."""
    body = fields.body
    written = [staged for staged in fields.staged.values() if staged.written]
    _finish_body(fields, counters, written)
    return "\n".join([
        f"%record = type [{record_width} x i64]",
        f"%result = type {{{', '.join(['i8', *(machine_type(staged.field) for staged in written)])}}}",
        *body.declarations,
        "declare void @llvm.sideeffect()",
        "declare void @llvm.prefetch.p0(ptr, i32, i32, i32)",
        "declare i64 @llvm.ctpop.i64(i64)",
        "declare i64 @llvm.cttz.i64(i64, i1)",
        "declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)",
        _UNDO if fields.undo_count else "",
        "define internal %result @body(ptr %block, i64 %slot, i1 %careful) alwaysinline {",
        body.text(),
        "}",
        _loop(fields, written),
    ])  # fmt: skip


def _finish_body(fields: Fields, counters: dict[Header, str], written: list[Staged]) -> None:
    """Every way out returns a status and the staged fields. Only success keeps what the entity did."""
    body = fields.body
    fields.finish()
    # This keeps LLVM from moving the entry's loads into branches, where they would be done a lane at a time.
    body.entry.lines.append("call void @llvm.sideeffect()")
    (alone, together), leave = body.branch("%careful"), body.new_block()
    body.block = alone
    for word, variable in counters.items():
        body.do(f"store i64 {body.op(f'load i64, ptr {variable}')}, ptr {body.word_address(word)}")
    sources = []
    for body.block in (alone, together):
        body.jump(leave)
        sources.append(f"[{Status.DONE}, %{body.block.label}]")
    for status in (Status.HAND_BACK, Status.RECORDS_FULL, Status.POOL_EMPTY):
        body.block = body.new_block()
        body.block.label = status.name.lower()
        if fields.undo_count:
            count = body.op(f"load i64, ptr {fields.undo_count}")
            body.do(f"call void @undo(ptr {body.given(Header.UNDO, 'ptr')}, i64 {count})")
        for staged in written:  # Nobody looks at these, so LLVM need not choose between two values.
            body.do(f"store {machine_type(staged.field)} undef, ptr {staged.variable}")
        body.jump(leave)
        sources.append(f"[{status}, %{body.block.label}]")
    body.block = leave
    result = body.op(f"insertvalue %result poison, i8 {body.op('phi i8 ' + ', '.join(sources))}, 0")
    for number, staged in enumerate(written, 1):
        type = machine_type(staged.field)
        result = body.op(
            f"insertvalue %result {result}, {type} {body.op(f'load {type}, ptr {staged.variable}')}, {number}"
        )
    body.do(f"ret %result {result}")


def _lanes(body: Emitter) -> int:
    """Slots in a group. The values of 16 fit the registers of AVX-512 alone, and take longer to redo."""
    from cellengine.compiler.runtime import machine  # Loads LLVM.

    return 16 if machine.has_avx512() and not body.may_go_alone else 8


def _loop(fields: Fields, written: list[Staged]) -> str:
    lanes = _lanes(fields.body)

    def each(template: str) -> str:
        """The template once for each written field."""
        return "".join(
            template.format(
                n=number,
                lanes=lanes,
                ahead=AHEAD,
                type=machine_type(staged.field),
                group=f"<{lanes} x {machine_type(staged.field)}>",
                word=fields.body.layout.word(ColumnAddress(staged.field.cell, staged.field.name)),
                slot="0" if staged.resource else "%slot",
            )
            for number, staged in enumerate(written, 1)
        )

    columns = each("""
  %column_word{n} = getelementptr i64, ptr %block, i64 {word}
  %column{n} = load ptr, ptr %column_word{n}
  %buffer{n} = alloca {group}, align 64""")
    to_buffers = each("""
  %lane_value{n} = extractvalue %result %lane_result, {n}
  %lane_place{n} = getelementptr inbounds {type}, ptr %buffer{n}, i64 %lane
  store {type} %lane_value{n}, ptr %lane_place{n}""")
    from_buffers = each("""
  %group_place{n} = getelementptr inbounds {type}, ptr %column{n}, i64 %group_base
  %ahead{n} = getelementptr {type}, ptr %group_place{n}, i64 {ahead}
  call void @llvm.prefetch.p0(ptr %ahead{n}, i32 0, i32 3, i32 1)
  %new{n} = load {group}, ptr %buffer{n}, align 64""")
    # Without `volatile`, LLVM merges these two ways, or uses masked stores, which are very slow on some AMDs.
    keep_all = each("""
  store volatile {group} %new{n}, ptr %group_place{n}, align 1""")
    keep_some = each("""
  %old{n} = load volatile {group}, ptr %group_place{n}, align 1
  %kept{n} = select <{lanes} x i1> %lane_flags, {group} %new{n}, {group} %old{n}
  store {group} %kept{n}, ptr %group_place{n}, align 1""")
    keep_one = each("""
  %value{n} = extractvalue %result %result, {n}
  %place{n} = getelementptr inbounds {type}, ptr %column{n}, i64 {slot}
  store {type} %value{n}, ptr %place{n}""")
    return f"""
attributes #0 = {{ nounwind "prefer-vector-width"="512" }}
define i64 @run(ptr noalias align 8 dereferenceable({8 * fields.body.layout.size}) %block) #0 {{
entry:{columns}
  %marks = alloca <{lanes} x i32>, align 64
  %position_word = getelementptr i64, ptr %block, i64 {Header.POSITION}
  %stop_word = getelementptr i64, ptr %block, i64 {Header.STOP}
  %members_word = getelementptr i64, ptr %block, i64 {Header.MEMBERS}
  %start = load i64, ptr %position_word
  %stop = load i64, ptr %stop_word
  %members = load ptr, ptr %members_word
  %first = and i64 %start, -{BLOCK}
  %skipped = and i64 %start, {BLOCK - 1}
  %first_wanted = shl i64 -1, %skipped
  br label %next_block
next_block:
  %base = phi i64 [%first, %entry], [%following, %block_done]
  %wanted = phi i64 [%first_wanted, %entry], [-1, %block_done]
  %more = icmp slt i64 %base, %stop
  br i1 %more, label %look, label %done
look:
  %bytes_place = getelementptr inbounds i8, ptr %members, i64 %base
  %bytes = load <{BLOCK} x i8>, ptr %bytes_place, align 1
  %flags = icmp ne <{BLOCK} x i8> %bytes, zeroinitializer
  %matching = bitcast <{BLOCK} x i1> %flags to i64
  %bits = and i64 %matching, %wanted
  %count = call i64 @llvm.ctpop.i64(i64 %bits)
  %dense = icmp uge i64 %count, {DENSE if fields.body.wide else BLOCK + 1}
  %untouched = icmp eq i64 %bits, %matching
  %wide = and i1 %dense, %untouched
  %solid = icmp eq i64 %bits, -1
  %following = add nuw nsw i64 %base, {BLOCK}
  br i1 %wide, label %group, label %next_slot
group:
  %group_base = phi i64 [%base, %look], [%next_group, %group_done], [%resume, %slots_done]
  %next_group = add nuw nsw i64 %group_base, {lanes}
  br label %lanes
lanes:
  %lane = phi i64 [0, %group], [%next_lane, %lanes]
  %lane_slot = add nuw nsw i64 %group_base, %lane
  %lane_result = call %result @body(ptr %block, i64 %lane_slot, i1 false){to_buffers}
  %lane_status = extractvalue %result %lane_result, 0
  %lane_left = icmp ne i8 %lane_status, {Status.DONE}
  %lane_mark = sext i1 %lane_left to i32
  %mark_place = getelementptr inbounds i32, ptr %marks, i64 %lane
  store i32 %lane_mark, ptr %mark_place
  %next_lane = add nuw nsw i64 %lane, 1
  %more_lanes = icmp ult i64 %next_lane, {lanes}
  br i1 %more_lanes, label %lanes, label %lanes_done, !llvm.loop !0
lanes_done:{from_buffers}
  %all_marks = load <{lanes} x i32>, ptr %marks, align 64
  %left_flags = icmp slt <{lanes} x i32> %all_marks, zeroinitializer
  %left_lanes = bitcast <{lanes} x i1> %left_flags to i{lanes}
  %left_bits = zext i{lanes} %left_lanes to i64
  %shift = sub i64 %group_base, %base
  %bits_onward = lshr i64 %bits, %shift
  %trouble = and i64 %left_bits, %bits_onward
  %clean = icmp eq i64 %trouble, 0
  br i1 %clean, label %keep, label %redo
keep:
  br i1 %solid, label %keep_all, label %keep_some
keep_all:{keep_all}
  br label %group_done
keep_some:
  %lane_bytes_place = getelementptr inbounds i8, ptr %members, i64 %group_base
  %lane_bytes = load <{lanes} x i8>, ptr %lane_bytes_place, align 1
  %lane_flags = trunc <{lanes} x i8> %lane_bytes to <{lanes} x i1>{keep_some}
  br label %group_done
group_done:
  %more_groups = icmp ult i64 %next_group, %following
  br i1 %more_groups, label %group, label %block_done
redo:
  %group_mask = shl i64 {2**lanes - 1}, %shift
  %group_bits = and i64 %bits, %group_mask
  br label %next_slot
next_slot:
  %left = phi i64 [%bits, %look], [%group_bits, %redo], [%rest, %keep_one]
  %resume = phi i64 [%following, %look], [%next_group, %redo], [%resume, %keep_one]
  %none_left = icmp eq i64 %left, 0
  br i1 %none_left, label %slots_done, label %one
one:
  %offset = call i64 @llvm.cttz.i64(i64 %left, i1 true)
  %slot = add nuw nsw i64 %base, %offset
  %result = call %result @body(ptr %block, i64 %slot, i1 true)
  %status = extractvalue %result %result, 0
  %fine = icmp eq i8 %status, {Status.DONE}
  br i1 %fine, label %keep_one, label %stopped
keep_one:{keep_one}
  %below = sub i64 %left, 1
  %rest = and i64 %left, %below
  br label %next_slot
slots_done:
  %groups_left = icmp ult i64 %resume, %following
  br i1 %groups_left, label %group, label %block_done
block_done:
  br label %next_block
stopped:
  store i64 %slot, ptr %position_word
  %reason = zext i8 %status to i64
  ret i64 %reason
done:
  ret i64 {Status.DONE}
}}
!0 = distinct !{{!0, !1, !2}}
!1 = !{{!"llvm.loop.vectorize.width", i32 {lanes}}}
!2 = !{{!"llvm.loop.unroll.disable"}}
"""
