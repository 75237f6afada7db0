#include "render/text/page.h"

#include <inttypes.h>

static int address_digits(const struct page *page)
{
    return page->report->cpu ? 2 * page->report->cpu->word_size : 16;
}

static void write_registers(struct page *page, const struct inspection *inspection)
{
    if (inspection->register_count > 0)
        page_write_heading(page, "Registers");
    for (size_t i = 0; i < inspection->register_count; i++) {
        const struct inspected_register *slot = &inspection->registers[i];
        printer_write(&page->printer, STYLE_PLAIN, "  %-6s 0x%0*" PRIx64, slot->name,
                      address_digits(page), slot->value);
        printer_line(&page->printer, STYLE_PATH, "%s%s", slot->points_into[0] ? "  " : "",
                     slot->points_into);
    }
}

static void write_instructions(struct page *page, const struct inspection *inspection)
{
    page_write_heading(page, "Instructions");
    if (inspection->no_instructions_reason)
        printer_line(&page->printer, STYLE_DIM, "  (%s)", inspection->no_instructions_reason);
    for (size_t i = 0; i < inspection->instruction_count; i++) {
        const struct inspected_instruction *instruction = &inspection->instructions[i];
        printer_line(&page->printer, instruction->is_current ? STYLE_ALARM : STYLE_PLAIN,
                     "  %c 0x%" PRIx64 "  %-22s  %s", instruction->is_current ? '>' : ' ',
                     instruction->address, instruction->bytes, instruction->text);
    }
}

void page_write_machine_state(struct page *page, const struct inspection *inspection)
{
    write_registers(page, inspection);
    write_instructions(page, inspection);
}

static void write_range(struct page *page, struct range range)
{
    int digits = address_digits(page) == 16 ? 12 : 8;
    printer_write(&page->printer, STYLE_PLAIN, "  %0*" PRIx64 "-%0*" PRIx64, digits, range.start,
                  digits, range.end);
}

static void write_path(struct page *page, const char *path, bool deleted)
{
    printer_line(&page->printer, STYLE_PATH, "%s%s%s", path[0] ? "  " : "", path,
                 deleted ? " (deleted)" : "");
}

void page_write_address_space(struct page *page)
{
    const struct report *report = page->report;
    if (report->module_count > 0)
        page_write_heading(page, "Modules");
    for (size_t i = 0; i < report->module_count; i++) {
        const struct report_module *module = &report->modules[i];
        write_range(page, module->range);
        printer_write(&page->printer, STYLE_DIM, "  %-40s",
                      module->build_id_size ? view_build_id(module).hex : "no build id");
        write_path(page, module->path, module->deleted);
    }
    if (report->mapping_count > 0)
        page_write_heading(page, "Memory map");
    for (size_t i = 0; i < report->mapping_count; i++) {
        const struct report_mapping *mapping = &report->mappings[i];
        write_range(page, mapping->range);
        printer_write(&page->printer, STYLE_PLAIN, "  %s  %08" PRIx64,
                      view_permissions(mapping).text, mapping->offset);
        write_path(page, mapping->path, mapping->deleted);
    }
}
