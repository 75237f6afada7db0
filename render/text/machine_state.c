#include "render/text/sections.h"

#include "report/maps.h"

#include <inttypes.h>

static int address_digits(const struct text_output *output)
{
    return output->report->cpu ? 2 * output->report->cpu->word_size : 16;
}

static void write_registers(struct text_output *output, const struct inspection *inspection)
{
    if (inspection->register_count > 0)
        printer_heading(&output->printer, "Registers");
    for (size_t i = 0; i < inspection->register_count; i++) {
        const struct inspected_register *slot = &inspection->registers[i];
        printer_write(&output->printer, STYLE_PLAIN, "  %-6s 0x%0*" PRIx64, slot->name,
                      address_digits(output), slot->value);
        printer_line(&output->printer, STYLE_PATH, "%s%s", slot->points_into[0] ? "  " : "",
                     slot->points_into);
    }
}

static void write_instructions(struct text_output *output, const struct inspection *inspection)
{
    printer_heading(&output->printer, "Instructions");
    if (inspection->no_instructions_reason)
        printer_line(&output->printer, STYLE_DIM, "  (%s)", inspection->no_instructions_reason);
    for (size_t i = 0; i < inspection->instruction_count; i++) {
        const struct inspected_instruction *instruction = &inspection->instructions[i];
        printer_line(&output->printer, instruction->is_current ? STYLE_ERROR : STYLE_PLAIN,
                     "  %c 0x%" PRIx64 "  %-22s  %s", instruction->is_current ? '>' : ' ',
                     instruction->address, instruction->bytes, instruction->text);
    }
}

void print_machine_state(struct text_output *output, const struct inspection *inspection)
{
    write_registers(output, inspection);
    write_instructions(output, inspection);
}

static void write_range(struct text_output *output, struct range range)
{
    int digits = address_digits(output) == 16 ? 12 : 8;
    printer_write(&output->printer, STYLE_PLAIN, "  %0*" PRIx64 "-%0*" PRIx64, digits, range.start,
                  digits, range.end);
}

static void write_path(struct text_output *output, const char *path, bool deleted)
{
    printer_line(&output->printer, STYLE_PATH, "%s%s%s", path[0] ? "  " : "", path,
                 deleted ? " (deleted)" : "");
}

void print_address_space(struct text_output *output)
{
    const struct report *report = output->report;
    if (report->module_count > 0)
        printer_heading(&output->printer, "Modules");
    for (size_t i = 0; i < report->module_count; i++) {
        const struct report_module *module = &report->modules[i];
        write_range(output, module->range);
        printer_write(&output->printer, STYLE_DIM, "  %-40s",
                      module->build_id_size ? view_build_id(module).hex : "no build id");
        write_path(output, module->path, module->deleted);
    }
    if (report->mapping_count > 0)
        printer_heading(&output->printer, "Memory map");
    for (size_t i = 0; i < report->mapping_count; i++) {
        const struct report_mapping *mapping = &report->mappings[i];
        write_range(output, mapping->range);
        printer_write(&output->printer, STYLE_PLAIN, "  %s  %08" PRIx64,
                      maps_format_permissions(mapping).text, mapping->offset);
        write_path(output, mapping->path, mapping->deleted);
    }
}
