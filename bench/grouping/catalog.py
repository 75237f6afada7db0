"""What generated bugs are made of: a fault, inside a function of some shape.

In a shape, @N is the bug's number, @BODY the fault, and @PARAM and @ARG a parameter that a later
release adds. Each shape is a definition and the statement that calls it. A fault may begin
with functions of its own, which end at @THEN.
"""

from dataclasses import dataclass, field


@dataclass
class Catalog:
    faults: dict[str, str]
    shapes: dict[str, tuple[str, str]]
    start: str = ""  # declarations that its bugs share
    flags: list[str] = field(default_factory=list)


C_RECURSION = """
int descend@N(int n) { volatile int pad[8] = {n}; return yes ? descend@N(n + 1) + pad[0] : @N; }
int pong@N(int n);
int ping@N(int n) { volatile int pad[8] = {n}; return yes ? pong@N(n + 1) + pad[0] : @N; }
int pong@N(int n) { volatile int pad[9] = {n}; return yes ? ping@N(n + 2) + pad[0] : @N; }
"""

C = Catalog({
    "write": "*(int *)bad = @N;",
    "read": "sink = ((int *)bad)[3] + @N;",
    "strlen": "sink = strlen(bad) + @N;",
    "last memcpy": "memcpy(bad, text, yes + @N);",
    "last callback": "((void (*)(int))bad)(@N);",
    "division": "sink = (sink + @N) / zero;",
    "assert": "assert(yes == 0);",
    "abort": "if (yes) abort(); sink = @N;",
    "noreturn helper": 'if (yes) die("bug @N"); sink = @N;',
    "undeclared helper": 'if (yes) give_up("bug @N"); sink = @N;',
    "inline helper": "if (yes) stop(@N); sink = @N;",
    "trap helper": "if (yes) halt(); sink = @N;",
    "checking helper": 'require(!yes, "bug @N"); sink = @N;',
    "last free": "void *volatile p = malloc(@N + 8); free(p); free(p);",
    "recursion": C_RECURSION + "@THEN sink = descend@N(yes);",
    "g_assert": "g_assert(yes == 0);",
    "g_error": 'if (yes) g_error("bug %d", yes); sink = @N;',
}, {
    "extern": ("NOINLINE void step@N(int a @PARAM) { @BODY }", "step@N(yes @ARG);"),
    "static": ("static void step@N(int a @PARAM) { @BODY }", "step@N(yes @ARG);"),
    "constant": ("static NOINLINE void step@N(int a @PARAM) { sink = a; @BODY }",
                 "step@N(7 @ARG);"),
    "pointer": ("static void step@N(int a @PARAM) { @BODY }",
                "__typeof__(step@N) *volatile f = step@N; f(yes @ARG);"),
})

C_MORE = Catalog({
    **{name: C.faults[name] for name in ("write", "assert", "noreturn helper", "inline helper",
                                         "undeclared helper", "last free", "recursion")},
    "strcmp": "sink = strcmp(bad, text) + @N;",
    "fputs": "fputs(text, (FILE *)bad); sink = @N;",
    "trap": "if (yes) __builtin_trap(); sink = @N;",
    "helper with a loop": 'if (yes) shut_down("bug %d", @N); sink = @N;',
    "helper that raises": "if (yes) kill_self(); sink = @N;",
    "helper in a switch": "switch (yes) { case 0: sink = 3; break; case 2: puts(text); break; "
                          "case 3: sink++; break; case 4: sink *= @N; break; case 5: sink--; "
                          'break; default: die("bug @N"); }',
    "g_assert_cmpint": "g_assert_cmpint(yes, ==, 0);",
    "mutual recursion": C_RECURSION + "@THEN sink = ping@N(yes);",
}, {
    "in a loop": ("static void step@N(int a @PARAM) { for (int i = 0; i < a; i++) { @BODY } }",
                  "step@N(yes @ARG);"),
    "qsort": ("static int step@N(const void *a, const void *b) { @BODY return 0; }",
              "int pair[2] = {0}; qsort(pair, 2, sizeof *pair, step@N);"),
    "thread": ("static void *step@N(void *a) { @BODY return 0; }",
               "pthread_t t; pthread_create(&t, 0, step@N, 0); pthread_join(t, 0);"),
})

CXX = Catalog({
    "write": C.faults["write"],
    "read": C.faults["read"],
    "string": "sink = std::string((char *)bad + 1).size() + @N;",
    "at": "sink = numbers.at(yes + @N);",
    "throw": 'if (yes) throw std::runtime_error("bug @N");',
    "throwing helper": 'if (yes) reject("bug @N"); sink = @N;',
    "undeclared helper": C.faults["undeclared helper"],
    "CHECK": 'CHECK(yes == 0) << "bug @N";',
    "LOG(FATAL)": 'if (yes) LOG(FATAL) << "bug " << @N;',
    "ABSL_RAW_CHECK": 'ABSL_RAW_CHECK(yes == 0, "bug @N");',
    "qFatal": 'if (yes) qFatal("bug @N");',
}, {
    "method": ("namespace shop { struct Cart@N { NOINLINE void run(int a @PARAM) { @BODY } }; }",
               "shop::Cart@N().run(yes @ARG);"),
    "anonymous": ("namespace { struct Reader@N { void run(int a @PARAM) { @BODY } }; }",
                  "Reader@N().run(yes @ARG);"),
    "operator": ("struct Key@N { void operator<(int a) { @BODY } };", "Key@N() < yes;"),
    "template": ('template <class T> std::string render@N(T a @PARAM) { @BODY return ""; }',
                 "render@N(@VALUE @ARG);"),
    "lambda": ("static void wire@N(int a @PARAM) { job = [] { @BODY }; }",
               "wire@N(yes @ARG); job();"),
    "constructor": ("namespace { template <class T> struct Box@N { Box@N(T a @PARAM) { @BODY } "
                    "}; }", "Box@N box(@VALUE @ARG);"),
    "virtual": ("struct Task@N : Task { void run() override { @BODY } };",
                "Task *volatile task = new Task@N; task->run();"),
})

CXX_MORE = Catalog({
    **{name: CXX.faults[name] for name in ("write", "throwing helper", "LOG(FATAL)")},
    "map": "sink = ((std::map<int, int> *)bad)->count(@N);",
    "optional": "sink = (yes ? std::optional<int>() : @N).value();",
    "substr": "sink = std::string(text).substr(yes + @N + 900).size();",
    "CHECK_EQ": "CHECK_EQ(+yes, 0);",
    "Q_ASSERT": "Q_ASSERT(yes == 0);",
    "StatusOr": 'sink = (yes ? absl::StatusOr<int>(absl::UnknownError("")) : @N).value();',
    "own logger": 'if (yes) Fatal().stream << "bug @N"; sink = @N;',
}, {
    "generic lambda": ("struct Net@N { static void wire(int a @PARAM) { "
                       "[](auto b) { @BODY }(@VALUE); } };", "Net@N::wire(yes @ARG);"),
    "conversion": ("namespace { struct Flag@N { operator bool() const { @BODY return 1; } }; }",
                   "sink = bool(Flag@N());"),
    "local class": ("void outer@N(int a @PARAM) { struct Local { void run() { @BODY } }; "
                    "Local().run(); }", "outer@N(yes @ARG);"),
    "comparator": ("namespace { struct Less@N { bool operator()(int a, int b) const { @BODY "
                   "return a < b; } }; }", "std::sort(numbers.begin(), numbers.end(), Less@N());"),
    "shift": ("namespace io { struct Out@N {}; template <class T> static void "
              "operator<<(Out@N, T a) { @BODY } }", "io::Out@N() << @VALUE;"),
})

RUST = Catalog({
    "write": "unsafe { (bad() as *mut usize).add(1).write_volatile(@N) }",
    "unwrap": "keep(nothing().unwrap() + @N);",
    "index": "keep([1, 2, @N][yes() + 5]);",
    "panic": 'if yes() > 0 { panic!("bug {}", @N) }',
    "helper": 'if yes() > 0 { die("bug @N") }',
    "abort": "if yes() > 0 { std::process::abort() } keep(@N);",
    "division": "keep(@N / (yes() - 1));",
}, {
    "function": ("#[inline(never)] fn step@N(a: usize @PARAM) { @BODY }", "step@N(yes() @ARG);"),
    "generic": ("struct Cart@N<T>(T); impl<T> Cart@N<T> { fn add(&self @PARAM) { @BODY } }",
                "Cart@N::add(&Cart@N(@VALUE) @ARG);"),
    "trait": ("struct Job@N; impl Task for Job@N { fn run(&self) { @BODY } }",
              "let task: &dyn Task = &Job@N; task.run();"),
})

RUST_MORE = Catalog({
    **{name: RUST.faults[name] for name in ("write", "helper")},
    "expect": 'keep("x@N".repeat(yes()).parse().expect("a number"));',
    "slice": 'keep("@N"[yes() + 9..].len());',
    "assert_eq": "assert_eq!(yes(), @N + 2);",
    "borrow": "let c = std::cell::RefCell::new(@N); let b = (yes() > 0).then(|| c.borrow()); "
              "*c.borrow_mut() += 1;",
    "map": "keep(std::collections::HashMap::<usize, usize>::from([(0, @N)])[&yes()]);",
}, {
    "drop": ("struct Guard@N<T>(T); impl<T> Drop for Guard@N<T> { fn drop(&mut self) { @BODY } }",
             "drop(Guard@N(@VALUE));"),
    "iterator": ("fn sum@N(a: usize @PARAM) { (0..a).for_each(|_| { @BODY }) }",
                 "sum@N(yes() @ARG);"),
    "other module": ("struct Item@N; mod view@N { use super::*; impl Item@N { "
                     "pub fn show(&self @PARAM) { @BODY } } }", "Item@N::show(&Item@N @ARG);"),
})

C_THIRD = Catalog({
    **{name: C.faults[name] for name in ("read", "abort", "last memcpy", "checking helper")},
    "last strcpy": "strcpy(text + @N, bad);",
    "last fclose": "sink = @N; fclose((FILE *)bad);",
    "remainder": "sink = @N % zero;",
    "realloc": "char *volatile p = malloc(@N); p = realloc(p + 8, 99); sink = @N;",
    "second test": 'if (zero) die("never @N"); puts(text); if (yes) die("bug @N"); sink = @N;',
    "abort after a message": 'if (yes) { fprintf(stderr, "bug @N\\n"); abort(); } sink = @N;',
    "assert with words": 'assert(!yes && "bug @N");',
    "g_assert_not_reached": "if (yes) g_assert_not_reached(); sink = @N;",
    "g_strdup": "sink = g_strdup((char *)bad + 1)[0] + @N;",
}, {
    "table": ("static void step@N(int a) { @BODY } static void other@N(int a) { sink = a; } "
              "static void (*const table@N[])(int) = {other@N, step@N, other@N};",
              "table@N[yes](yes);"),
    "argument": ("static void step@N(int a) { @BODY } NOINLINE void each@N(void (*f)(int) @PARAM) "
                 "{ for (int i = 0; i <= yes; i++) f(i); }", "each@N(step@N @ARG);"),
    "inlined twice": ("static inline void step@N(int a @PARAM) { @BODY }",
                      "if (zero) step@N(1 @ARG); puts(text); step@N(2 @ARG);"),
    "once": ("static void step@N(void) { @BODY }",
             "static pthread_once_t once = PTHREAD_ONCE_INIT; pthread_once(&once, step@N);"),
    "variadic": ("void step@N(int a, ...) { @BODY }", "step@N(yes, 2 @ARG);"),
})

CXX_THIRD = Catalog({
    **{name: CXX.faults[name] for name in ("read", "throw", "undeclared helper", "qFatal")},
    "stoi": "sink = std::stoi(text) + @N;",
    "empty function": "sink = @N; std::function<void()> f; if (zero) f = job; f();",
    "push_back": "((std::vector<int> *)bad)->push_back(@N);",
    "terminate": "if (yes) std::terminate(); sink = @N;",
    "CHECK_LT": "CHECK_LT(yes + @N, 0);",
    "assert": "assert(yes == 0); sink = @N;",
}, {
    "destructor": ("namespace { struct Lock@N { ~Lock@N() noexcept(false) { @BODY } }; }",
                   "Lock@N();"),
    "predicate": ("static void find@N(int a @PARAM) { sink = std::any_of(numbers.begin(), "
                  "numbers.end(), [](int n) { @BODY return n > 0; }); }", "find@N(yes @ARG);"),
    "subscript": ("template <class T> struct Grid@N { int operator[](T a) { @BODY return 1; } };",
                  "sink = Grid@N<decltype(@VALUE)>()[@VALUE];"),
    "member pointer": ("struct Menu@N { void open(int a) { @BODY } };",
                       "auto volatile item = &Menu@N::open; Menu@N menu; (menu.*item)(yes);"),
    "nested": ("namespace db::v2 { struct Table@N { struct Row { static void get(int a @PARAM) "
               "{ @BODY } }; }; }", "db::v2::Table@N::Row::get(yes @ARG);"),
    "map key": ("struct Id@N { int n; bool operator<(const Id@N &b) const { @BODY return n < b.n; "
                "} };", "std::map<Id@N, int> ids; ids[{1}] = 1; ids[{yes + 1}] = 2;"),
    "override": ("namespace { struct Job@N final : Task { void run() override { @BODY } }; } "
                 "NOINLINE void drive@N(Task &task) { task.run(); sink++; }",
                 "Job@N task; drive@N(task);"),
})

RUST_THIRD = Catalog({
    **{name: RUST.faults[name] for name in ("write", "helper", "abort")},
    "unreachable": "if yes() > 0 { unreachable!() } keep(@N);",
    "remove": "keep(vec![@N].remove(yes()));",
    "try_into": "keep(<u8 as std::convert::TryFrom<usize>>::try_from(yes() + @N + 300).unwrap() "
                "as usize);",
    "copy": "[0; 2].copy_from_slice(&[@N; 4][yes()..]);",
}, {
    "operator": ("struct Sum@N; impl std::ops::Neg for Sum@N { type Output = (); "
                 "fn neg(self) { @BODY } }", "-Sum@N;"),
    "sort key": ("fn order@N(a: usize @PARAM) { [a, 2, 3].sort_by_key(|n| { { @BODY }; *n }) }",
                 "order@N(yes() @ARG);"),
    "boxed": ("fn make@N(a: usize @PARAM) -> Box<dyn Fn()> { Box::new(|| { @BODY }) }",
              "make@N(yes() @ARG)();"),
})
