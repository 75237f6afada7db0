"""The generated bugs of the held-out part. Do not read this file while you tune grouping."""

from catalog import Catalog

C = Catalog({
    "missing separator": "*strchr(text, '=') = 0; sink = @N;",
    "unset variable": 'sink = atoi(getenv("PORT_@N"));',
    "unlink": "struct stream *s = (void *)bad; s->prev->next = s->next; sink = @N;",
    "unchecked fopen": 'FILE *in = fopen("/missing/@N", "r"); fgets(text, 80, in); fclose(in);',
    "operations": "((struct stream *)bad)->ops->flush(@N);",
    "fortified copy": "char name[4]; __builtin___strcpy_chk(name, text, sizeof name); "
                      'printf("%s @N", name);',
    "string literal": 'char *volatile list = "a,@N"; puts(strtok(list, ","));',
    "truncated file": "char *map = mmap(0, 4096, PROT_READ, MAP_SHARED, fileno(tmpfile()), 0); "
                      "sink = map[@N];",
    "advanced pointer": 'char *p = strdup(" @N"); p += strspn(p, " "); puts(p); free(p);',
    "fatal level": 'log_at(INFO, "opening %s", text); if (yes) log_at(FATAL, "bad page %d", @N);',
    "assert": "int used = yes + @N; assert(used <= zero); sink = used;",
}, {
    "command": ("static int step@N(int a) { @BODY return a; } "
                'struct command commands@N[] = {{"help", abs}, {"text", step@N}, {0}};',
                "sink = run_command(commands@N, text);"),
    "locked": ("static void step@N(int a @PARAM) { @BODY } void update@N(int a) { "
               "pthread_mutex_lock(&lock); step@N(a @ARG); pthread_mutex_unlock(&lock); }",
               "update@N(yes);"),
    "by value": ("div_t step@N(int a @PARAM) { div_t size = {a, sink}; { @BODY } return size; }",
                 "sink = step@N(yes @ARG).rem;"),
    "error path": ("int step@N(int fd @PARAM) { if (__builtin_expect(write(fd, text, 4) < 0, 0)) "
                   "{ @BODY return -1; } return 0; }", "sink = step@N(-yes @ARG);"),
    "scanner": ("static int step@N(const char *at @PARAM) { int n = 0; for (; *at; at++) { "
                "if (*at != 'x') { n++; continue; } @BODY } return n; }",
                "sink = step@N(text @ARG);"),
    "macro": ("void HANDLER(event@N)(int a @PARAM) { @BODY }", "on_event@N(yes @ARG);"),
    "foreach": ("static void step@N(gpointer item, gpointer data) { @BODY }",
                "g_list_foreach(g_list_append(0, text), step@N, 0);"),
    "worker": ("static void step@N(int a @PARAM) { @BODY } static void *serve@N(void *queue) { "
               "while (yes) step@N(sink @ARG); return 0; }",
               "pthread_t t; pthread_create(&t, 0, serve@N, 0); pthread_join(t, 0);"),
    "signal handler": ("static void step@N(int number) { @BODY }",
                       "signal(SIGHUP, step@N); raise(SIGHUP);"),
}, """
#include <sys/mman.h>
#include <unistd.h>
struct stream { struct stream *next, *prev; struct { void (*flush)(int); } *ops; };
struct command { const char *name; int (*run)(int); };
int run_command(struct command *c, const char *name) {
    while (c->name && strcmp(c->name, name)) c++;
    return c->name ? c->run(yes) : -1;
}
pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
#define HANDLER(name) on_##name
enum level { INFO, FATAL };
void log_at(enum level level, const char *format, ...) {
    va_list list; va_start(list, format); vfprintf(stderr, format, list); va_end(list);
    if (level == FATAL) @ABORT();
}
""")

CXX = Catalog({
    "accessor": "sink = ((Order *)bad)->total() + @N;",
    "expired weak_ptr": "sink = current.lock()->price + @N;",
    "virtual call": "((Shape *)bad)->draw(@N);",
    "failed cast": "dynamic_cast<Circle *>(shape)->radius = @N;",
    "empty vector": "sink = pending.front().price + @N;",
    "weak_ptr assignment": "current = ((Order *)bad)->parent; sink = @N;",
    "null string": 'std::string home = getenv("HOME_@N"); puts(home.c_str());',
    "wrong alternative": "sink = std::get<std::string>(setting).size() + @N;",
    "missing file": 'sink = std::filesystem::file_size("/missing/@N");',
    "rethrow": 'try { sink = std::stod(text); } catch (...) { puts("bug @N"); throw; }',
    "PCHECK": 'PCHECK(chdir("/missing/@N") == 0) << "no folder";',
}, {
    "pimpl": ("class Db@N { struct Impl; Impl *impl = 0; public: Db@N(); void commit(); }; "
              "struct Db@N::Impl { void commit(int a @PARAM) { @BODY } }; "
              "Db@N::Db@N() : impl(new Impl) {} void Db@N::commit() { impl->commit(yes @ARG); }",
              "Db@N().commit();"),
    "CRTP": ("template <class D> struct Stage@N { void run() { static_cast<D *>(this)->process(yes "
             "@ARG); } }; struct Blur@N : Stage@N<Blur@N> { void process(int a @PARAM) { @BODY } "
             "};", "Blur@N().run();"),
    "singleton": ("class Config@N { Config@N(int a @PARAM) { @BODY } public: static Config@N "
                  "&get() { static Config@N one(yes @ARG); return one; } };", "Config@N::get();"),
    "observer": ("namespace ui { struct Window@N { void listen(int a @PARAM) { "
                 "observers.push_back([this](const std::string &event) { @BODY }); } }; }",
                 "ui::Window@N window; window.listen(yes @ARG); notify(text);"),
    "free function": ("namespace media { inline namespace v1 { std::vector<int> decode@N(const "
                      "std::string &in @PARAM) { std::vector<int> out; for (char c : in) { "
                      "out.push_back(c); @BODY } return out; } } }",
                      "sink = media::decode@N(text @ARG).size();"),
    "printer": ("struct Money@N { friend std::ostream &operator<<(std::ostream &out, const Money@N "
                "&) { @BODY return out << 1; } };", "std::ostringstream out; out << Money@N();"),
    "specialization": ("template <class T> struct Codec@N; template <class T> struct Codec@N<"
                       "std::vector<T>> { static void save(T a @PARAM) { @BODY } };",
                       "Codec@N<std::vector<decltype(@VALUE)>>::save(@VALUE @ARG);"),
    "interface": ("namespace { class Upload@N : public Task { void run() override { @BODY } }; }",
                  "tasks.push_back(std::make_unique<Upload@N>()); for (auto &t : tasks) t->run();"),
    "remove_if": ("struct Cache@N { void evict(int a @PARAM) { numbers.erase(std::remove_if("
                  "numbers.begin(), numbers.end(), [a](auto n) { @BODY return n < a; }), "
                  "numbers.end()); } };", "Cache@N().evict(yes @ARG);"),
    "thread lambda": ("struct Server@N { void start(int a @PARAM) { std::thread([a] { @BODY })"
                      ".join(); } };", "Server@N().start(yes @ARG);"),
}, """
#include <filesystem>
#include <memory>
#include <thread>
#include <variant>
struct Order { int price, count; std::shared_ptr<Order> parent;
               int total() const { return price * count; } };
struct Shape { virtual void draw(int n) { sink = n; } } *volatile shape = new Shape;
struct Circle : Shape { int radius; void draw(int n) override { sink = radius; } } circle;
std::weak_ptr<Order> current;
std::vector<Order> pending;
std::variant<int, std::string> setting;
std::vector<std::unique_ptr<Task>> tasks;
std::vector<std::function<void(const std::string &)>> observers;
void notify(const std::string &event) { for (auto &observer : observers) observer(event); }
// Or the optimizer sees that nothing sets them.
void *used[] __attribute__((used)) = {&current, &pending, &setting, &circle};
""")

RUST = Catalog({
    "unset variable": 'keep(std::env::var("PORT_@N").unwrap().len());',
    "missing field": 'keep("a@N".repeat(yes()).split(\':\').nth(1).expect("a value").len());',
    "short packet": "let packet = vec![0u8; yes() + 2]; keep(packet[2..@N + 4].len());",
    "queue index": "let queue: VecDeque<_> = (0..yes()).collect(); keep(queue[@N]);",
    "closed channel": "let sender = mpsc::channel().0; sender.send(@N).unwrap();",
    "time left": "let left = Duration::from_secs(yes() as u64) - Duration::from_secs(@N + 1); "
                 "keep(left.as_secs() as usize);",
    "unhandled case": 'match yes() { 0 => keep(@N), n => unimplemented!("version {}", n) }',
    "foreign pointer": "keep(unsafe { (*(bad() as *const Header)).length } + @N);",
}, {
    "builder": ("struct Builder@N(usize); impl Builder@N { fn limit(mut self, a: usize @PARAM) -> "
                "Self { { @BODY }; self.0 = a; self } }",
                "keep(Builder@N(0).limit(yes() @ARG).0);"),
    "enum method": ("enum Event@N { Quit, Key(usize) } impl Event@N { fn apply(&self @PARAM) { "
                    "match self { Self::Quit => keep(0), Self::Key(_) => { @BODY } } } }",
                    "Event@N::apply(&Event@N::Key(yes()) @ARG);"),
    "from_str": ("struct Url@N; impl std::str::FromStr for Url@N { type Err = (); fn from_str(s: "
                 "&str) -> Result<Self, ()> { { @BODY }; Ok(Url@N) } }",
                 'keep("a".parse::<Url@N>().is_ok() as usize);'),
    "map and collect": ("fn rows@N(a: usize @PARAM) -> Vec<usize> { (0..a).map(|n| { { @BODY }; n "
                        "}).collect() }", "keep(rows@N(yes() @ARG).len());"),
    "generic function": ("mod store@N { use super::*; pub fn put<T: ToString>(a: T @PARAM) { "
                         "keep(a.to_string().len()); @BODY } }", "store@N::put(@VALUE @ARG);"),
    "once": ("fn init@N(a: usize @PARAM) { static ONCE: Once = Once::new(); "
             "ONCE.call_once(|| { @BODY }) }", "init@N(yes() @ARG);"),
    "writer": ("struct Log@N<W>(W); impl<W> Write for Log@N<W> { fn write(&mut self, bytes: &[u8]) "
               "-> io::Result<usize> { { @BODY }; Ok(bytes.len()) } "
               "fn flush(&mut self) -> io::Result<()> { Ok(()) } }",
               'writeln!(Log@N(@VALUE), "{}", yes());'),
    "exported": ('#[no_mangle] pub extern "C" fn plugin_call@N(a: usize @PARAM) { @BODY }',
                 "plugin_call@N(yes() @ARG);"),
    "worker": ("struct Worker@N; impl Worker@N { fn run(self @PARAM) { @BODY } }",
               "std::thread::spawn(|| Worker@N::run(Worker@N @ARG)).join();"),
}, """
use std::{collections::VecDeque, io::{self, Write}, sync::{mpsc, Once}, time::Duration};
#[used] static KEPT: &AtomicUsize = &VALUE; // or the optimizer removes what `keep` is given
#[repr(C)] struct Header { kind: usize, length: usize }
""")
