from fastmath._executor.assembly import Assembly

class Executable:
    assembly: Assembly
